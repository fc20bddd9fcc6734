#pragma once

#include "family.hpp"

namespace orrery::physics::identification {

// Chi-square near an estimate: it changes by 2 gradient . step + step' curvature step, for a step in the
// parameters `indices`.
struct Quadratic {
  Indices indices;
  Matrix curvature;
  Vector gradient;
};

// Chooses which parameters to use, and moves them to their best values, so that this chi-square plus their
// penalties is least and none is below its bound. The quadratic must cover all that are used.
Estimate select_parameters(const Quadratic& quadratic, const Parameters& parameters,
                           const Estimate& estimate);

}  // namespace orrery::physics::identification
