#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/in_order.hpp>
#include <orrery/physics/gw/injection.hpp>
#include <orrery/physics/gw/likelihood.hpp>

#include "fourier.hpp"

namespace orrery::physics::gw {

namespace {

// Of each part of each bin, for a stretch of `size` samples.
std::vector<double> noise_deviations(const Psd& psd, double rate, Index size) {
  const double step = rate / static_cast<double>(size);
  std::vector<double> deviations(size / 2);
  for (Index bin = 1; bin < size / 2; ++bin) {
    const double power = psd.at(static_cast<double>(bin) * step);
    if (std::isfinite(power) && power > 0) deviations[bin] = std::sqrt(power / (4 * step)) * rate;
  }
  return deviations;
}

std::vector<double> draw_stretch(const std::vector<double>& deviations, RandomStream random) {
  std::vector<Complex> spectrum(deviations.size() + 1);
  for (std::size_t bin = 1; bin < deviations.size(); ++bin)
    spectrum[bin] = deviations[bin] * Complex{random.normal(), random.normal()};
  return inverse_fourier_transform(spectrum);
}

// Rises from 0 to 1. Its square and its mirror image's add up to 1, so the variance stays as it is, and its
// flat ends keep the loud low frequencies from leaking into the band.
std::vector<double> fade_in(Index size) {
  constexpr double right_angle = std::numbers::pi / 2;
  std::vector<double> fade(size);
  for (Index sample = 0; sample < size; ++sample) {
    const double place = (static_cast<double>(sample) + 0.5) / static_cast<double>(size);
    fade[sample] = std::sin(right_angle * std::pow(std::sin(right_angle * place), 2));
  }
  return fade;
}

}  // namespace

// Long strain is made of independent stretches that fade into one another.
void add_noise(Strain& strain, const Psd& psd, RandomStream random) {
  constexpr double stretch_seconds = 128;
  const Index total = std::ssize(strain.samples);
  const double wanted = std::min(static_cast<double>(total), stretch_seconds * strain.rate);
  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(std::max(wanted, 8.0))));
  const std::vector<double> deviations = noise_deviations(psd, strain.rate, size);
  const Index overlap = total > size ? size / 8 : 0;
  const std::vector<double> fade = fade_in(overlap);
  const Index stride = size - overlap;
  const Index stretches = (total - overlap + stride - 1) / stride;
  for_each_in_order(stretches, [&](Index index) {
    std::vector<double> stretch = draw_stretch(deviations, index == 0 ? random : random.fold(index));
    for (Index sample = 0; sample < overlap; ++sample) {
      if (index > 0) stretch[sample] *= fade[sample];
      if (index + 1 < stretches) stretch[size - 1 - sample] *= fade[sample];
    }
    return [part = std::span(strain.samples).subspan(index * stride), stretch = std::move(stretch)] {
      std::ranges::transform(part, stretch, part.begin(), std::plus{});
    };
  });
}

void add_signal(Strain& strain, const Detector& detector, const Waveform& waveform, const Parameters& source,
                double f_min) {
  constexpr double margin = 4;  // Seconds on each side, for the ringing of the fade and of the cut-off.
  constexpr double longest = 2048;
  const double f_start = 0.8 * f_min;
  const double before = 1.2 * chirp_time(source, f_start) + margin;
  if (before > longest)
    throw InputError(
        fmt::format("the signal lasts {:.0f} s from {} Hz, which is too long to simulate; raise --f-min",
                    chirp_time(source, f_min), f_min));

  // The signal is made on a stretch of its own, long enough that it does not wrap round.
  const auto size =
      static_cast<Index>(std::bit_ceil(static_cast<std::size_t>((before + margin) * strain.rate)));
  const Index first = std::llround((source.geocent_time - strain.start + margin) * strain.rate) - size;
  const double step = strain.rate / static_cast<double>(size);
  const FrequencyGrid grid = FrequencyGrid::uniform(f_start, strain.rate / 2, step);
  Response response =
      detector.response({source.ra, source.dec, source.psi, sidereal_time(source.geocent_time)});
  response.delay += source.geocent_time - strain.start - static_cast<double>(first) / strain.rate;
  const std::vector<Complex> band = project(waveform(source, grid), grid, response);

  std::vector<Complex> spectrum(size / 2 + 1);
  for (Index bin = 0; bin < grid.size(); ++bin) {
    const double faded = std::min((grid[bin] - f_start) / (f_min - f_start), 1.0);
    spectrum[std::lround(grid[bin] / step)] =
        band[bin] * strain.rate * (1 - std::cos(std::numbers::pi * faded)) / 2.0;
  }
  const std::vector<double> series = inverse_fourier_transform(spectrum);
  for (Index sample = std::max<Index>(first, 0); sample < std::min(first + size, std::ssize(strain.samples));
       ++sample)
    strain.samples[sample] += series[sample - first];
}

}  // namespace orrery::physics::gw
