#pragma once

#include <array>

#include <orrery/physics/identification/recording.hpp>

namespace orrery::physics {

// Estimates a coordinate and its derivatives from noisy samples at any times. It is the Kalman smoother of a
// signal whose fourth derivative is white noise, which is a smoothing spline of degree seven (Wecker and
// Ansley 1983). The noise and the amount of smoothing are those of greatest likelihood. Time and memory are
// linear in the samples.
class SmoothCurve {
 public:
  static constexpr int fewest_samples = 12;

  // Leaves out missing values, repeats of a time, and wild points. Velocities are used unless they lag or
  // differ in scale from the positions' own, as filtered ones do. Too few samples are an InputError.
  SmoothCurve(std::span<const double> times, std::span<const double> positions,
              std::span<const double> velocities = {});

  struct State {
    double position, velocity, acceleration;
  };
  // Outside the samples, the state at the nearer end.
  State at(double time) const;

  // The samples that were kept. `velocities` is empty if they were not used.
  Samples times, positions, velocities;
  double interval = 0;        // The median time between samples.
  double noise = 0;           // Of one position.
  double velocity_noise = 0;  // Of one velocity.
  int wild_points = 0;

 private:
  // The position and three derivatives at each sample, with time in intervals.
  std::vector<std::array<double, 4>> states_;
};

}  // namespace orrery::physics
