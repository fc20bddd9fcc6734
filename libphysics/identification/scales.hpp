#pragma once

#include <orrery/physics/identification/smooth_curve.hpp>

#include "algebra.hpp"

namespace orrery::physics::identification {

// For each recording, a curve for each coordinate.
using Curves = std::vector<std::vector<SmoothCurve>>;

// The sizes of a motion, by which every choice of the fit is made without regard to its units.
struct Scales {
  static Scales of(const Curves& curves, Index angles);

  double period = 0;    // Of the quickest coordinate.
  double interval = 0;  // Between the samples of the sparsest.
  double step = 0;      // Short enough for Runge and Kutta's method, and in step with the samples.
  // For each coordinate. A swing is at most a radian.
  Vector swings, speeds, accelerations, noise;
};

}  // namespace orrery::physics::identification
