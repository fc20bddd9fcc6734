#pragma once

#include <string>
#include <vector>

#include <orrery/core/shape.hpp>

#include "circumbinary/elements.hpp"
#include "common/json.hpp"

namespace orrery::app::circumbinary {

struct Axis {
  // From NAME, NAME:LOW:HIGH or NAME:LOW:HIGH:log. Without a range, its ends are NaN.
  static Axis parse(std::string_view text, std::string_view option, Index cells);

  const Quantity* quantity = nullptr;
  double low = NAN;
  double high = NAN;
  bool is_log = false;
  Index cells = 0;

  // A place runs from 0 to 1 along the axis.
  double value_at(double place) const;
  double place_of(double value) const;
  double centre_of(Index cell) const {
    return value_at((static_cast<double>(cell) + 0.5) / static_cast<double>(cells));
  }
  Json to_json() const;
};

// The systems that differ from `base` in two quantities.
struct MapGrid {
  // Chooses the ranges that are left open. Throws an InputError if a corner is an impossible system.
  MapGrid(const Elements& base, const Axis& x, const Axis& y);

  Elements at(double x_value, double y_value) const;
  // At the centres of the cells, row by row from the bottom.
  std::vector<Elements> cells() const;

  Elements base;
  Axis x, y;
};

}  // namespace orrery::app::circumbinary
