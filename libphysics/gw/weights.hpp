#pragma once

#include <orrery/physics/gw/likelihood.hpp>

#include "simd.hpp"

namespace orrery::physics::gw {

inline Likelihood::Weights zero_weights(Index size) {
  const std::vector<double> zeros(padded(size));
  return {zeros, zeros, zeros};
}

// Those of the exact likelihood.
Likelihood::Weights bin_weights(const Observation& observation, const Segment& segment);

}  // namespace orrery::physics::gw
