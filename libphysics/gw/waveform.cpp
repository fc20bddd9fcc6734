#include <algorithm>
#include <cmath>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include <orrery/core/error.hpp>

#include "models.hpp"

namespace orrery::physics::gw {

FrequencyGrid::FrequencyGrid(std::vector<double> frequencies) : size_(std::ssize(frequencies)) {
  double previous = 0;
  for (const double f : frequencies) {
    if (!std::isfinite(f) || f <= previous)
      throw InputError(
          fmt::format("frequencies must be positive and increase, but {} follows {}", f, previous));
    previous = f;
  }
  if (frequencies.empty()) throw InputError("a frequency grid needs at least one frequency");
  frequencies.resize(padded(size_), previous);
  for (const double f : frequencies) {
    const double root = std::cbrt(f);
    powers_.cube_root.push_back(root);
    powers_.inverse_cube_root.push_back(1 / root);
    powers_.log.push_back(std::log(f));
    powers_.three_quarters.push_back(std::sqrt(f * std::sqrt(f)));
    powers_.minus_seven_sixths.push_back(1 / (f * std::sqrt(root)));
  }
  powers_.f = std::move(frequencies);
}

FrequencyGrid FrequencyGrid::uniform(double least, double most, double step) {
  constexpr double most_bins = 1 << 24;
  constexpr double rounding = 1e-9;  // So that 20 Hz is a multiple of 0.1 Hz.
  const double first = std::ceil(least / step - rounding);
  const double count = std::floor(most / step + rounding) - first + 1;
  if (std::isnan(count) || first < 1 || count < 2 || count > most_bins)
    throw InputError(
        fmt::format("the band from {} to {} Hz in steps of {} Hz must hold 2 to {} positive bins", least,
                    most, step, most_bins));
  std::vector<double> frequencies(static_cast<std::size_t>(count));
  for (std::size_t bin = 0; bin < frequencies.size(); ++bin)
    frequencies[bin] = (first + static_cast<double>(bin)) * step;
  FrequencyGrid grid(std::move(frequencies));
  grid.step_ = step;
  return grid;
}

Index FrequencyGrid::bin_of(double frequency) const {
  return std::lower_bound(powers_.f.begin(), powers_.f.begin() + size_ - 1, frequency) - powers_.f.begin();
}

Index FrequencyGrid::bins_up_to(double cut_off) const {
  const Index below =
      std::upper_bound(powers_.f.begin(), powers_.f.begin() + size_, cut_off) - powers_.f.begin();
  return step_ > 0 ? std::max<Index>(below - 1, 0) : below;
}

Polarisations Waveform::operator()(const Parameters& source, const FrequencyGrid& grid) const {
  Polarisations wave;
  evaluate(source, grid, wave);
  return wave;
}

std::shared_ptr<const Waveform> make_waveform(std::string_view approximant, double reference_frequency) {
  if (!std::isfinite(reference_frequency) || reference_frequency <= 0)
    throw InputError(fmt::format("the reference frequency is {}; it must be positive", reference_frequency));
  for (const auto make : {make_phenom_d, make_phenom_pv2}) {
    if (auto model = make(reference_frequency); boost::iequals(model->name(), approximant)) return model;
  }
  throw InputError(
      fmt::format("there is no approximant \"{}\"; give IMRPhenomD or IMRPhenomPv2", approximant));
}

double group_delay(const Polarisations& wave, const FrequencyGrid& grid, Index low, Index high) {
  return (wave.carrier[high] - wave.carrier[low]) / (2 * std::numbers::pi * (grid[high] - grid[low]));
}

void begin_filling(Polarisations& out, const FrequencyGrid& grid, double cut_off) {
  for (auto* part : {&out.plus_real, &out.plus_imag, &out.cross_real, &out.cross_imag, &out.carrier})
    part->resize(padded(grid.size()));
  out.filled = grid.bins_up_to(cut_off);
}

void end_filling(Polarisations& out, const FrequencyGrid& grid) {
  for (auto* part : {&out.plus_real, &out.plus_imag, &out.cross_real, &out.cross_imag})
    std::fill(part->begin() + out.filled, part->end(), 0.0);
  if (out.filled < 2) {
    std::ranges::fill(out.carrier, 0.0);
    return;
  }
  const Index last = out.filled - 1;
  const double slope = 2 * std::numbers::pi * group_delay(out, grid, last - 1, last);
  const double intercept = out.carrier[last] - slope * grid[last];
  for (Index bin = out.filled; bin < grid.size(); ++bin) out.carrier[bin] = intercept + slope * grid[bin];
}

}  // namespace orrery::physics::gw
