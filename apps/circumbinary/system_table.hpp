#pragma once

#include <filesystem>
#include <vector>

#include <orrery/core/io/table.hpp>

#include "circumbinary/given.hpp"

namespace orrery::app::circumbinary {

// How much of a system each row must describe.
enum class Needs { planet, binary, binary_and_no_more };

// A user's table, or a piece of one, and the system in each row.
struct SystemTable {
  // The medians in `given` stand in for columns. Throws an InputError that names the first bad cell.
  static SystemTable from(io::Table table, const Given& given = {}, Needs needs = Needs::planet);
  static SystemTable read(const std::filesystem::path& path, const Given& given = {},
                          Needs needs = Needs::planet);
  // Every name that a quantity's column may have.
  static std::vector<std::string> column_names();

  std::vector<System> systems() const;
  // Each row's errors, from the columns NAME_err, followed by `given`.
  std::vector<Given> uncertainties(const Given& given) const;
  bool has_errors() const;

  io::Table table;
  std::vector<Elements> rows;
};

}  // namespace orrery::app::circumbinary
