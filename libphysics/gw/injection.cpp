#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/injection.hpp>
#include <orrery/physics/gw/likelihood.hpp>

#include "fourier.hpp"

namespace orrery::physics::gw {

void add_noise(Strain& strain, const Psd& psd, RandomStream random) {
  const std::size_t size = std::bit_ceil(std::max<std::size_t>(strain.samples.size(), 4));
  const double step = strain.rate / static_cast<double>(size);
  std::vector<Complex> spectrum(size / 2 + 1);
  for (std::size_t bin = 1; bin < size / 2; ++bin) {
    const double power = psd.at(static_cast<double>(bin) * step);
    const double deviation =
        std::isfinite(power) && power > 0 ? std::sqrt(power / (4 * step)) * strain.rate : 0;
    spectrum[bin] = deviation * Complex{random.normal(), random.normal()};
  }
  std::ranges::transform(strain.samples, inverse_fourier_transform(spectrum), strain.samples.begin(),
                         std::plus{});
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
