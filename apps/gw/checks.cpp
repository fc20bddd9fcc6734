#include "gw/checks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <optional>

#include <fmt/core.h>

#include <orrery/ml/inference/statistics.hpp>

#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

// The power of one segment's strain over another's PSD, bin by bin. Noise that fits gives a mean of 1.
std::vector<double> relative_power(const Observation& observation, const Segment& data,
                                   const Segment& noise) {
  const double window_power =
      1 - 1.25 * observation.conditioning.roll_off / observation.conditioning.duration;
  std::vector<double> powers;
  for (const auto& bin : observation.whiten(data.strain, noise))
    powers.push_back(std::norm(bin) / (2 * window_power));
  return powers;
}

// Whittle's log-likelihood of the PSD, less a term that depends only on the strain.
double fit(const Observation& observation, const Segment& data, const Segment& noise) {
  double sum = 0;
  for (const double power : relative_power(observation, data, noise))
    sum += power > 0 ? std::log(power) - power : 0;
  return sum;
}

void refuse_mixed_up(const Observation& observation) {
  constexpr double decisive = 50;
  for (const Segment& first : observation.segments) {
    for (const Segment& second : observation.segments) {
      if (&first >= &second) continue;
      if (first.strain == second.strain)
        throw InputError(
            fmt::format("{} and {} are given the same strain", first.detector->name, second.detector->name));
      if (fit(observation, first, second) > fit(observation, first, first) + decisive &&
          fit(observation, second, first) > fit(observation, second, second) + decisive)
        throw InputError(
            fmt::format("the strain of {0} fits the PSD of {1}, and that of {1} fits the PSD of {0}; are the "
                        "detectors swapped?",
                        first.detector->name, second.detector->name));
    }
  }
}

std::optional<std::string> check_level(const Observation& observation, const Segment& segment) {
  const double level =
      inference::quantiles(relative_power(observation, segment, segment), {0.5})[0] / std::numbers::ln2;
  const std::string finding = fmt::format("the strain of {} has {:.3g} times the power that its PSD says",
                                          segment.detector->name, level);
  if (level > 1e4) throw InputError(finding + "; is it whitened, or in other units?");
  if (level > 1.5) return finding + ", so the posterior will be too narrow. Is it the right PSD?";
  if (level < 0.5) return finding + ". Unless it is an injection without noise, it is not the right PSD";
  return std::nullopt;
}

// Whether the density at the bound is still a good part of its peak.
bool is_piled_against(double bound, const std::vector<double>& values) {
  constexpr int bins = 20;
  std::vector<double> gaps(values.size());
  std::ranges::transform(values, gaps.begin(), [&](double value) { return std::abs(value - bound); });
  const double reach = inference::quantiles(gaps, {0.99})[0];
  if (!std::isnormal(reach)) return false;
  std::array<double, bins> counts{};
  for (const double gap : gaps) {
    if (gap < reach) ++counts[static_cast<std::size_t>(gap / reach * bins)];
  }
  return counts[0] > 0.25 * std::ranges::max(counts);
}

void add_piles(std::vector<std::string>& warnings, const io::Table& table, const SourcePrior& prior) {
  std::vector<SourcePrior::Constraint> bounds = prior.constraints();
  for (const auto& [name, distribution] : prior.joint().parameters()) {
    if (!distribution.is_fixed())
      bounds.push_back({name, nullptr, distribution.minimum(), distribution.maximum()});
  }
  for (const auto& [name, of, minimum, maximum] : bounds) {
    if (name.find("mass") == std::string::npos && name != "luminosity_distance" && name != "geocent_time")
      continue;
    // Equal masses and zero distance are nature's bounds, and not the prior's.
    const bool ends_naturally =
        (name == "mass_ratio" && maximum >= 1) || (name == "symmetric_mass_ratio" && maximum >= 0.25);
    const auto check = [&, &name = name](const char* side, double bound) {
      if (is_piled_against(bound, table.numbers(name)))
        warnings.push_back(fmt::format(
            "the posterior is piled against the prior's {} bound on {}, {}; widen it with --prior", side,
            name, bound));
    };
    if (minimum > 0) check("lower", minimum);
    if (!ends_naturally) check("upper", maximum);
  }
}

}  // namespace

std::vector<std::string> check_noise(const Observation& observation) {
  refuse_mixed_up(observation);
  std::vector<std::string> warnings;
  for (const Segment& segment : observation.segments)
    if (const auto warning = check_level(observation, segment)) warnings.push_back(*warning);
  return warnings;
}

void require_usable(const SourcePrior& prior, const Likelihood& likelihood) {
  const Conditioning& conditioning = likelihood.observation().conditioning;
  const inference::Distribution& times = prior["geocent_time"];
  if (times.minimum() < conditioning.start() + conditioning.roll_off ||
      times.maximum() > conditioning.end() - conditioning.roll_off)
    throw InputError(
        fmt::format("the prior has geocent_time from {} to {}, but the segment is untapered only from {:.3f} "
                    "to {:.3f}; is it for another event?",
                    times.minimum(), times.maximum(), conditioning.start() + conditioning.roll_off,
                    conditioning.end() - conditioning.roll_off));
  RandomStream random;
  for (int draw = 0; draw < 100 && !likelihood.waveform().precesses(); ++draw) {
    if (is_precessing(prior.draw(random)))
      throw InputError(fmt::format(
          "{} takes only aligned spins; fix tilt_1 and tilt_2 at 0 or pi in the prior, or use IMRPhenomPv2",
          likelihood.waveform().name()));
  }
}

std::vector<std::string> posterior_warnings(std::span<const Parameters> sources, const SourcePrior& prior,
                                            const Conditioning& conditioning) {
  std::vector<std::string> warnings;
  const io::Table table = to_table(sources);
  add_piles(warnings, table, prior);

  std::vector<double> lengths(sources.size());
  std::ranges::transform(sources, lengths.begin(),
                         [&](const Parameters& source) { return chirp_time(source, conditioning.f_min); });
  const double length = inference::quantiles(lengths, {0.9})[0];
  const double room =
      inference::mean(table.numbers("geocent_time")) - conditioning.start() - conditioning.roll_off;
  if (length > room)
    warnings.push_back(fmt::format(
        "the signal is longer than the segment: it lasts up to {:.1f} s from {} Hz, but only {:.1f} s before "
        "the merger are analysed; give --duration {} or raise --f-min",
        length, conditioning.f_min, room,
        std::bit_ceil(static_cast<std::uint64_t>(std::ceil(conditioning.duration + length - room)))));

  if (inference::quantiles(table.numbers("mass_ratio"), {0.1})[0] < 1.0 / 18)
    warnings.emplace_back(
        "the posterior reaches mass ratios below 1/18, beyond those that the waveform was fitted to");
  return warnings;
}

}  // namespace orrery::app::gw
