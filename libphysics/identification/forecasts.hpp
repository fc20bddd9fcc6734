#pragma once

#include "family.hpp"

namespace orrery::physics::identification {

// The recordings, parted into what the candidates are fitted to and what they are judged on.
struct Split {
  // About a fifth is held out, in blocks from all over the recordings. A horizon of 0 is chosen here, and one
  // that is too long for the data is an InputError.
  Split(const Grid& grid, double wanted_horizon);

  double horizon;
  Stretches fitted, held_out;
  // Overlapping, one horizon long, and within each of those.
  Stretches fitted_runs, held_out_runs;
};

// A run starts from the smooth curve, or from the state that the model itself fits to the moments before.
// Noise favours the second and a poor model the first, so each model gets whichever serves it better.
Forecasts forecast(const Grid& grid, const Family& family, const Estimate& estimate, const Stretches& runs);

}  // namespace orrery::physics::identification
