#pragma once

#include <complex>
#include <span>
#include <vector>

#include <orrery/physics/gw/detector.hpp>
#include <orrery/physics/gw/psd.hpp>
#include <orrery/physics/gw/strain.hpp>

namespace orrery::physics::gw {

// Which strain is analysed. The defaults are those of Green & Gair 2020 (arXiv:2008.03312).
struct Conditioning {
  double trigger = 0;  // GPS.
  double duration = 8;
  double post_trigger = 2;  // The segment ends this many seconds after the trigger.
  double roll_off = 0.4;    // Seconds at each end of the Tukey window.
  double f_min = 20;
  double f_max = 1024;

  double start() const { return trigger + post_trigger - duration; }
  double end() const { return trigger + post_trigger; }
  // Throws an InputError if the settings contradict each other.
  FrequencyGrid grid() const;
};

// Symmetric, like SciPy's. `alpha` is the part of it that tapers.
std::vector<double> tukey_window(Index size, double alpha);

// Throws an InputError if the strain's file says that it is another detector's.
void require_detector(const Strain& strain, const Detector& detector);

// Whether a sample is NaN or starts a long run of zeros, with which some programs fill gaps.
bool is_missing(const Strain& strain, Index sample);

// The samples of a segment, which starts at the last one not after `conditioning.start()`.
struct SegmentPlace {
  Index first, count;
  std::vector<double> window;
};

// Throws an InputError if the strain does not hold the whole segment.
SegmentPlace locate_segment(const Strain& strain, const Conditioning& conditioning);

// The transform of samples[first...] times the window, in 1/Hz, from 0 Hz to half the rate.
std::vector<std::complex<double>> windowed_spectrum(const Strain& strain, Index first,
                                                    std::span<const double> window);

// One detector's data, bin by bin.
struct Segment {
  const Detector* detector = nullptr;
  double start = 0;  // GPS time of the first sample, from which the phases count.
  std::vector<std::complex<double>> strain;
  std::vector<double> psd;
};

// Windows and transforms the segment. Strain from another detector, gaps and NaNs are InputErrors.
Segment condition(const Detector& detector, const Strain& strain, const Psd& psd,
                  const Conditioning& conditioning);

struct Observation {
  Conditioning conditioning;
  FrequencyGrid grid;
  std::vector<Segment> segments;  // One to three.

  // Divides a spectrum by a segment's noise, so that noise would have unit variance in each real part.
  std::vector<std::complex<double>> whiten(std::span<const std::complex<double>> spectrum,
                                           const Segment& segment) const;
  // The same as a series from the segment's start, kept below `highest` Hz, where noise has unit variance.
  Strain whitened_series(std::span<const std::complex<double>> spectrum, const Segment& segment,
                         double highest) const;
  // The log-likelihood of noise alone, without its normalisation, as bilby has it.
  double noise_log_likelihood() const;
};

}  // namespace orrery::physics::gw
