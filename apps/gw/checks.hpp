#pragma once

#include <span>
#include <string>
#include <vector>

#include <orrery/physics/gw/likelihood.hpp>

#include "gw/source_prior.hpp"

namespace orrery::app::gw {

// Returns warnings of strain that does not fit its PSD. Throws an InputError if it is far off, or the
// detectors are mixed up.
std::vector<std::string> check_noise(const Observation& observation);

// Throws an InputError if the prior does not suit the segment or the waveform.
void require_usable(const SourcePrior& prior, const Likelihood& likelihood);

// What a user should know before trusting the samples: a pile against a bound of mass or distance, a signal
// that starts before the segment, or mass ratios that the waveform was not fitted to.
std::vector<std::string> posterior_warnings(std::span<const Parameters> sources, const SourcePrior& prior,
                                            const Conditioning& conditioning);

}  // namespace orrery::app::gw
