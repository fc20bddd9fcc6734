#include "common/contours.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

namespace orrery::app {

double Field::at(Index column, Index row) const {
  return column >= 0 && column < columns && row >= 0 && row < rows ? values[row * columns + column] : 0;
}

void Field::smooth() {
  for (const Index across : {1, 0}) {
    const Field before = *this;
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        const auto near = [&](Index step) {
          return before.at(std::clamp<Index>(column + step * across, 0, columns - 1),
                           std::clamp<Index>(row + step * (1 - across), 0, rows - 1));
        };
        at(column, row) = (near(-1) + 2 * near(0) + near(1)) / 4;
      }
    }
  }
}

double Field::level_enclosing(double share) const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted, std::greater{});
  double rest = share * std::accumulate(sorted.begin(), sorted.end(), 0.0);
  for (const double value : sorted) {
    rest -= value;
    if (rest <= 0) return value;
  }
  return sorted.back();
}

std::vector<Line> Field::contours(double level) const {
  // A crossing is named by the cells on its two sides: the one inside the line first.
  using Cell = std::array<Index, 2>;
  using Crossing = std::array<Cell, 2>;
  const auto value = [&](Cell cell) { return at(cell[0], cell[1]); };
  std::map<Crossing, Crossing> next;
  for (Index row = -1; row < rows; ++row) {
    for (Index column = -1; column < columns; ++column) {
      // Going round a square, each step out of the region is joined to the next step back in.
      const std::array<Cell, 4> corners{
          {{column, row}, {column + 1, row}, {column + 1, row + 1}, {column, row + 1}}};
      const auto is_inside = [&](int corner) { return value(corners[corner % 4]) >= level; };
      for (int out = 0; out < 4; ++out) {
        if (!is_inside(out) || is_inside(out + 1)) continue;
        int in = out + 2;
        while (!is_inside(in)) ++in;
        next[{corners[out], corners[(out + 1) % 4]}] = {corners[in % 4], corners[(in - 1) % 4]};
      }
    }
  }

  const auto place = [&](const Crossing& crossing) {
    const double part = (value(crossing[0]) - level) / (value(crossing[0]) - value(crossing[1]));
    const auto along = [&](int axis, Index cells) {
      const double centre =
          std::lerp(static_cast<double>(crossing[0][axis]), static_cast<double>(crossing[1][axis]), part) +
          0.5;
      return std::clamp(centre / static_cast<double>(cells), 0.0, 1.0);
    };
    return std::array{along(0, columns), along(1, rows)};
  };
  std::vector<Line> lines;
  while (!next.empty()) {
    Crossing crossing = next.begin()->first;
    Line& line = lines.emplace_back(Line{place(crossing)});
    while (const auto step = next.extract(crossing)) {
      crossing = step.mapped();
      line.push_back(place(crossing));
    }
  }
  return lines;
}

void Drawing::add(int layer, const Line& line) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  for (const auto& [x, y] : line) {
    x_.push_back(rounded(x));
    y_.push_back(rounded(y));
  }
  // This lifts the pen.
  x_.push_back(0);
  y_.push_back(0);
  layers_.resize(x_.size() - 1, layer);
  layers_.push_back(-1);
}

io::Table Drawing::table() const {
  io::Table table;
  table.add("layer", layers_).add("x", x_).add("y", y_);
  return table;
}

std::string Drawing::layer(int number) {
  return fmt::format(R"(data using "x":(column("layer") == {} ? column("y") : NaN))", number);
}

}  // namespace orrery::app
