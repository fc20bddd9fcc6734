#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <orrery/core/io/table.hpp>
#include <orrery/ml/dataset.hpp>

namespace orrery::app::lagrangian {

// Rows of "q" and "v" [rows, n]. They may come with "context" [rows, k], the parameters that stay constant
// along a trajectory; with applied forces "f" and accelerations "a" [rows, n]; and with "lagrangian" [rows].
using States = Dataset;

using Names = std::vector<std::string>;

inline constexpr Index most_coordinates = 2'000;

// "q1", "q2", ...
Names numbered(std::string_view letter, Index count);
// The items of "a, b,c", without the spaces around them.
Names split_names(const std::string& list);
// q*, v* and the context.
Names state_columns(Index coordinates, const Names& context);

// [rows, columns]
Tensor read_columns(const io::Table& table, const Names& columns);
// The columns f*. The `idle` ones among them are zero if the table lacks them.
Tensor read_forces(const io::Table& table, Index coordinates, const Names& idle);
void add_columns(io::Table& table, const Names& columns, const Tensor& values);

struct StateTable {
  io::Table table;
  States states;

  Index coordinates() const { return states["q"].size(1); }
};

// q*, v*, the context, and f* if the table has them.
StateTable read_states(const std::filesystem::path& path, const Names& context, const Names& idle = {});
// Also a*, and the column "lagrangian" if there is one.
StateTable read_labelled_states(const std::filesystem::path& path, const Names& context,
                                const Names& idle = {});

io::Table to_table(const States& states, const Names& context);

// The study's three comma-separated files, which have no header.
struct StudyFiles {
  static StudyFiles in_folder(const std::filesystem::path& folder);

  std::filesystem::path states;
  std::filesystem::path accelerations;
  std::filesystem::path lagrangian;  // May be empty.

  States read() const;
};

}  // namespace orrery::app::lagrangian
