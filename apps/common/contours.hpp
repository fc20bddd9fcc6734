#pragma once

#include <array>
#include <string>
#include <vector>

#include <orrery/core/io/table.hpp>

namespace orrery::app {

using Line = std::vector<std::array<double, 2>>;

// Values at the centres of the cells that fill the unit square, row by row from the bottom.
struct Field {
  Field(Index columns, Index rows) : columns(columns), rows(rows), values(columns * rows) {}

  double& at(Index column, Index row) { return values[row * columns + column]; }
  // Zero outside.
  double at(Index column, Index row) const;

  // Convolves with (1, 2, 1) / 4 along both axes, reflecting at the edges.
  void smooth();
  // The level above which lies this share of the sum.
  double level_enclosing(double share) const;
  // Closed lines in the unit square, by marching squares. The level must be positive.
  std::vector<Line> contours(double level) const;

  Index columns, rows;
  std::vector<double> values;
};

// Lines in numbered layers, as one table that gnuplot draws in a single plot.
class Drawing {
 public:
  void add(int layer, const Line& line);
  io::Table table() const;

  // What to follow with "with lines" or the like in a plot command.
  static std::string layer(int number);

 private:
  std::vector<double> layers_, x_, y_;
};

}  // namespace orrery::app
