#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>
#include <orrery/physics/gw/psd.hpp>

namespace orrery::physics::gw {

double Psd::at(double frequency) const {
  const auto above = std::ranges::lower_bound(frequencies, frequency);
  if (above == frequencies.end() || frequency < frequencies.front()) return NAN;
  const auto row = above - frequencies.begin();
  if (*above == frequency) return values[row];
  const double part = (frequency - above[-1]) / (*above - above[-1]);
  return (1 - part) * values[row - 1] + part * values[row];
}

std::vector<double> Psd::on(const FrequencyGrid& grid) const {
  // Published PSDs often stop one bin short, and no waveform fills the last bin.
  const double last = grid[grid.size() - 1];
  if (frequencies.front() > grid[0] || frequencies.back() < last - grid.step())
    throw InputError(
        fmt::format("{} covers {} to {} Hz, but the band is {} to {} Hz; narrow it with --f-min and --f-max",
                    source, frequencies.front(), frequencies.back(), grid[0], last));
  std::vector<double> result;
  for (Index bin = 0; bin < grid.size(); ++bin) {
    result.push_back(at(std::min(grid[bin], frequencies.back())));
    if (!(result.back() > 0))
      throw InputError(fmt::format("{} is {} at {} Hz; a PSD must be positive throughout the band", source,
                                   result.back(), grid[bin]));
  }
  return result;
}

Psd read_psd(const std::filesystem::path& path) {
  const io::Table table = io::read_headerless_table(path, {"frequency", "psd"});
  Psd psd{table.numbers("frequency"), table.numbers("psd", io::NonFinite::allow), path.string()};
  std::vector<double> in_band;
  for (Index row = 0; row < table.rows(); ++row) {
    if (row > 0 && psd.frequencies[row] <= psd.frequencies[row - 1])
      table.reject(row, "frequency", "the frequencies must increase");
    if (psd.values[row] > 0 && psd.frequencies[row] >= 30 && psd.frequencies[row] <= 500)
      in_band.push_back(psd.values[row]);
  }
  if (in_band.empty()) return psd;
  // Detectors on the ground have PSDs near 1e-46, and so amplitudes near 1e-23.
  const auto quiet = in_band.begin() + std::ssize(in_band) / 4;
  std::ranges::nth_element(in_band, quiet);
  if (*quiet > 1e-30 && *quiet < 1e-16)
    throw InputError(fmt::format("{}: values near {:.0e} are amplitudes (an ASD), not a PSD; square them",
                                 psd.source, *quiet));
  return psd;
}

void write_psd(const std::filesystem::path& path, const Psd& psd) {
  io::OutputFile file(path);
  for (std::size_t row = 0; row < psd.values.size(); ++row)
    file.write(fmt::format("{} {}\n", psd.frequencies[row], psd.values[row]));
  file.commit();
}

// The fit of Ajith 2011 (arXiv:1107.1267) to the zero-detuned, high-power design.
Psd design_psd() {
  Psd psd{.source = "the design PSD"};
  const auto add = [&](double frequency) {
    const double x = std::max(frequency, 10.0) / 245.4;
    psd.frequencies.push_back(frequency);
    psd.values.push_back(1e-48 * (0.0152 * std::pow(x, -4) + 0.2935 * std::pow(x, 2.25) +
                                  2.7951 * std::pow(x, 1.5) - 6.5080 * std::pow(x, 0.75) + 17.7622));
  };
  add(0);
  constexpr int per_octave = 64;
  for (int step = 3 * per_octave; step <= 13 * per_octave; ++step)
    add(std::exp2(static_cast<double>(step) / per_octave));
  return psd;
}

}  // namespace orrery::physics::gw
