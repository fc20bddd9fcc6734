#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/figure.hpp"

namespace orrery::app {

// Rows of cells for people to read. The first row is the header, and the first column names the rows.
using Grid = std::vector<std::vector<std::string>>;

// With aligned columns, for a terminal.
std::string to_text(const Grid& grid);

// One self-contained page, report.html. All that is added to it is taken as plain text.
class Report {
 public:
  Report(std::filesystem::path folder, std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  void table(const Grid& grid);
  // Also leaves the figure's own files in the folder.
  void figure(const Figure& figure);
  void write() const;

 private:
  std::filesystem::path folder_;
  std::string html_;
};

}  // namespace orrery::app
