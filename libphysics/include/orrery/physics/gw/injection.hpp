#pragma once

#include <orrery/core/random_stream.hpp>
#include <orrery/physics/gw/observation.hpp>

namespace orrery::physics::gw {

// Adds stationary Gaussian noise. There is none where the PSD has no finite value.
void add_noise(Strain& strain, const Psd& psd, RandomStream random);

// Adds what the detector records of a source. The signal is whole from `f_min` up and fades in below it; what
// falls before the strain's start is dropped.
void add_signal(Strain& strain, const Detector& detector, const Waveform& waveform, const Parameters& source,
                double f_min);

}  // namespace orrery::physics::gw
