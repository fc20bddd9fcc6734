#pragma once

#include <numbers>
#include <optional>
#include <span>

#include "lagrangian/states.hpp"

namespace orrery::app::lagrangian {

// States as one tensor [rows, 2 n + k], in the order of `state_columns`, and back.
Tensor packed(const States& states);
States unpacked(const Tensor& rows, Index coordinates);

// The box in which some states lie, with an element for each column of `packed`. Angles are taken round the
// circle.
struct Range {
  // The first `angles` coordinates are angles.
  static Range of(const States& states, Index angles);
  // From that of one site of a ring.
  Range for_sites(Index sites) const;

  // The first column in which this packed state is outside.
  std::optional<Index> find_outside(std::span<const double> state) const;
  // Near each column's half-width. Dividing by a power of two rounds nothing.
  Tensor scales() const;
  // "-3.2 to 3.2"
  std::string describe(Index column) const;

  std::vector<double> low;
  std::vector<double> high;
  Index angles = 0;
  double turn = 2 * std::numbers::pi;  // In the angles' unit.
};

}  // namespace orrery::app::lagrangian
