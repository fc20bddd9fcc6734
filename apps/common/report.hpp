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
  void figure(Figure figure);
  // Draws the figures, and also leaves their own files in the folder.
  void write() const;

 private:
  struct PlacedFigure {
    std::string html_before;
    Figure figure;
  };

  std::filesystem::path folder_;
  std::vector<PlacedFigure> figures_;
  std::string html_;  // After the last figure.
};

}  // namespace orrery::app
