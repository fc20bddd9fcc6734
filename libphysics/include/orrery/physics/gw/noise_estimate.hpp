#pragma once

#include <orrery/physics/gw/observation.hpp>

namespace orrery::physics::gw {

// Seconds of strain that an estimate uses at most.
inline constexpr double off_source_seconds = 1024;

struct NoiseEstimate {
  Psd psd;
  Index segments = 0;
  double seconds = 0;  // Of strain that they cover.
  bool is_smoothed = false;
};

// The noise around a segment, from the strain outside it, with the same length and window. Stretches with
// gaps are passed over; too little strain is an InputError.
//
// With 64 segments or more this is Welch's method with the median and no overlap, over the nearest strain
// before the segment and then, if that falls short, after it. From fewer, such an estimate is so noisy that
// posteriors come out too narrow. The segments then overlap, those with glitches are dropped, and their mean
// is smoothed in frequency everywhere but on the spectral lines.
NoiseEstimate estimate_noise(const Strain& strain, const Conditioning& conditioning);

}  // namespace orrery::physics::gw
