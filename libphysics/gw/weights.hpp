#pragma once

#include <orrery/physics/gw/likelihood.hpp>

#include "simd.hpp"

namespace orrery::physics::gw {

inline Likelihood::Weights zero_weights(Index size) {
  const std::vector<double> zeros(padded(size));
  return {zeros, zeros, zeros};
}

// What a detector records of some bins.
[[gnu::always_inline]] inline ComplexPack projected(const Polarisations& wave, const FrequencyGrid& grid,
                                                    const Response& response, Index bin) {
  const ComplexPack sum{
      load(wave.plus_real, bin) * response.plus + load(wave.cross_real, bin) * response.cross,
      load(wave.plus_imag, bin) * response.plus + load(wave.cross_imag, bin) * response.cross};
  return sum * phasor(load(grid.powers().f, bin) * (-2 * std::numbers::pi * response.delay));
}

// Those of the exact likelihood.
Likelihood::Weights bin_weights(const Observation& observation, const Segment& segment);

}  // namespace orrery::physics::gw
