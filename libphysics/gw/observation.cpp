#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/observation.hpp>

#include "fourier.hpp"

namespace orrery::physics::gw {
namespace {

constexpr Index long_run = 16;  // Of zeros.

// Zeros count only if the strain drops to them abruptly: around a signal without noise they are no gap.
void refuse_gaps(const Strain& strain, const SegmentPlace& place) {
  const auto samples = std::span(strain.samples).subspan(place.first, place.count);
  double loud = 0;
  for (const double sample : samples) loud = std::fmax(loud, 1e-3 * std::abs(sample));
  const auto is_loud = [&](Index at) { return at >= 0 && at < place.count && std::abs(samples[at]) > loud; };
  for (Index at = 0; at < place.count; ++at) {
    if (!is_missing(strain, place.first + at) ||
        (samples[at] == 0 && !is_loud(at - 1) && !is_loud(at + long_run)))
      continue;
    throw InputError(fmt::format(
        "{}: there is a gap ({}) at GPS {:.3f}, inside the segment from {:.3f} to {:.3f}", strain.source,
        samples[at] == 0 ? "a run of zeros" : "NaN or missing samples", strain.time(place.first + at),
        strain.time(place.first), strain.time(place.first + place.count)));
  }
}

}  // namespace

FrequencyGrid Conditioning::grid() const {
  if (post_trigger < roll_off || duration - post_trigger < roll_off)
    throw InputError(fmt::format(
        "a segment of {} s that ends {} s after the trigger does not hold it between tapers of {} s",
        duration, post_trigger, roll_off));
  return FrequencyGrid::uniform(f_min, f_max, 1 / duration);
}

std::vector<double> tukey_window(Index size, double alpha) {
  std::vector<double> window(size, 1.0);
  const double taper = alpha * static_cast<double>(size - 1) / 2;
  for (Index sample = 0; static_cast<double>(sample) < taper; ++sample)
    window[sample] = window[size - 1 - sample] =
        (1 - std::cos(std::numbers::pi * static_cast<double>(sample) / taper)) / 2;
  return window;
}

void require_detector(const Strain& strain, const Detector& detector) {
  if (!strain.detector.empty() && strain.detector != detector.name)
    throw InputError(
        fmt::format("{} holds the strain of {:.8}, but is given for {}; are the detectors swapped?",
                    strain.source, strain.detector, detector.name));
}

bool is_missing(const Strain& strain, Index sample) {
  if (strain.samples[sample] != 0) return !std::isfinite(strain.samples[sample]);
  return sample + long_run <= std::ssize(strain.samples) &&
         std::ranges::all_of(std::span(strain.samples).subspan(sample, long_run),
                             [](double x) { return x == 0; });
}

SegmentPlace locate_segment(const Strain& strain, const Conditioning& conditioning) {
  const double count = conditioning.duration * strain.rate;
  if (std::abs(count - std::round(count)) > 1e-6)
    throw InputError(fmt::format("{}: {} s is not a whole number of samples at {} Hz", strain.source,
                                 conditioning.duration, strain.rate));
  if (conditioning.f_max > strain.rate / 2)
    throw InputError(fmt::format("{}: strain at {} Hz holds nothing above {} Hz; lower --f-max from {}",
                                 strain.source, strain.rate, strain.rate / 2, conditioning.f_max));
  const double first = std::floor((conditioning.start() - strain.start) * strain.rate);
  if (conditioning.trigger < strain.start || conditioning.trigger > strain.end())
    throw InputError(fmt::format("{}: the trigger {} is outside the file, which {} at GPS {}", strain.source,
                                 conditioning.trigger, first < 0 ? "starts" : "ends",
                                 first < 0 ? strain.start : strain.end()));
  if (first < 0 || first + std::round(count) > static_cast<double>(strain.samples.size()))
    throw InputError(
        fmt::format("{}: the segment from GPS {:.3f} to {:.3f} runs outside the file, which {} at {}; "
                    "shorten --duration or --post-trigger",
                    strain.source, conditioning.start(), conditioning.end(), first < 0 ? "starts" : "ends",
                    first < 0 ? strain.start : strain.end()));
  const Index size = std::llround(count);
  return {static_cast<Index>(first), size,
          tukey_window(size, 2 * conditioning.roll_off / conditioning.duration)};
}

std::vector<Complex> windowed_spectrum(const Strain& strain, Index first, std::span<const double> window) {
  std::vector<double> samples(window.size());
  for (Index sample = 0; sample < std::ssize(window); ++sample)
    samples[sample] = strain.samples[first + sample] * window[sample] / strain.rate;
  return fourier_transform(samples);
}

Segment condition(const Detector& detector, const Strain& strain, const Psd& psd,
                  const Conditioning& conditioning) {
  require_detector(strain, detector);
  const FrequencyGrid grid = conditioning.grid();
  const SegmentPlace place = locate_segment(strain, conditioning);
  refuse_gaps(strain, place);
  const std::vector<Complex> spectrum = windowed_spectrum(strain, place.first, place.window);
  const auto first_bin = spectrum.begin() + std::lround(grid[0] / grid.step());
  return {&detector, strain.time(place.first), {first_bin, first_bin + grid.size()}, psd.on(grid)};
}

std::vector<Complex> Observation::whiten(std::span<const Complex> spectrum, const Segment& segment) const {
  std::vector<Complex> whitened(spectrum.size());
  for (std::size_t bin = 0; bin < spectrum.size(); ++bin)
    whitened[bin] = spectrum[bin] * std::sqrt(4 * grid.step() / segment.psd[bin]);
  return whitened;
}

Strain Observation::whitened_series(std::span<const Complex> spectrum, const Segment& segment,
                                    double highest) const {
  const std::vector<Complex> whitened = whiten(spectrum, segment);
  const Index bins = grid.bin_of(highest);
  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(8 * grid[bins] / grid.step())));
  std::vector<Complex> band(size / 2 + 1);
  const double scale = static_cast<double>(size) / (2 * std::sqrt(bins));
  for (Index bin = 0; bin < bins; ++bin) band[std::lround(grid[bin] / grid.step())] = whitened[bin] * scale;
  return {segment.start, static_cast<double>(size) * grid.step(), inverse_fourier_transform(band),
          std::string(segment.detector->name)};
}

double Observation::noise_log_likelihood() const {
  double sum = 0;
  for (const Segment& segment : segments) {
    for (const Complex& bin : whiten(segment.strain, segment)) sum -= std::norm(bin) / 2;
  }
  return sum;
}

}  // namespace orrery::physics::gw
