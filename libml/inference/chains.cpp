#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/chains.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "kernel.hpp"

namespace orrery::inference {
namespace {

// Every run has a part in both halves.
int half_of(const Chains& chains, Index chain) {
  const Index per_run = chains.count() / chains.runs;
  return chain % per_run < per_run / 2 ? 0 : 1;
}

std::array<Samples, 2> halves(const Chains& chains) {
  const Samples& all = chains.samples;
  std::array<Samples, 2> parts{Samples{all.dimensions}, Samples{all.dimensions}};
  for (Index row = 0; row < all.size(); ++row)
    parts[half_of(chains, row / chains.length)].add(all[row], all.log_density[row]);
  return parts;
}

Chains run_stage(const Target& target, const Chains& before, Index length, Index spacing,
                 const RandomStream& random) {
  const auto kernels = crossed_kernels({target}, halves(before), random.fold(0));
  Chains after{Samples::blank(target.dimensions, before.count() * length), before.runs, length, spacing,
               before.moves + length * spacing};
  tbb::parallel_for(Index{0}, before.count(), [&](Index chain) {
    RandomStream own = random.fold(1).fold(chain);
    Point last = before.samples[(chain + 1) * before.length - 1];
    double log_density = std::fmax(target.log_density(last), -std::numeric_limits<double>::infinity());
    for (Index row = chain * length; row < (chain + 1) * length; ++row) {
      std::ranges::copy(last, after.samples[row].begin());
      kernels[half_of(before, chain)]->move(after.samples[row], log_density, spacing, own);
      after.samples.log_density[row] = log_density;
      last = after.samples[row];
    }
  });
  return after;
}

// The logits of the values' ranks. The variance of the values themselves can hang on a few far-off samples.
std::vector<double> rank_scores(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  for (double& value : values) {
    const auto [first, last] = std::ranges::equal_range(sorted, value);
    const double rank = static_cast<double>((first - sorted.begin()) + (last - sorted.begin())) / 2;
    value = std::log(rank / (static_cast<double>(sorted.size()) - rank));
  }
  return values;
}

// How much farther apart the samples must be. A chain's worth grows from 1 about in step with its length.
double growth(const Chains& chains, const Convergence& state, double wanted) {
  const auto count = static_cast<double>(chains.count());
  return std::clamp(1.2 * (wanted / count - 1) / std::max(state.effective_samples / count - 1, 0.01), 1.3,
                    4.0);
}

}  // namespace

Chains Chains::pool(std::span<const Samples> runs) {
  if (runs.size() < 2 || std::ranges::any_of(runs, [&](const Samples& run) {
        return run.size() != runs[0].size() || run.size() < 2;
      }))
    throw Error("Chains: give two or more runs of the same size");
  Chains chains{{runs[0].dimensions}, static_cast<int>(runs.size())};
  for (const Samples& run : runs) chains.samples.add(run);
  return chains;
}

Convergence diagnose(const Chains& chains) {
  constexpr int bins = 20;
  const Samples& all = chains.samples;
  std::vector<Convergence> each(all.dimensions + 1);
  tbb::parallel_for(0, all.dimensions + 1, [&](int which) {
    const std::vector<double> values = which < all.dimensions ? all.coordinate(which) : all.log_density;
    each[which].effective_samples = effective_samples(rank_scores(values), chains.length);
    const Index per_run = all.size() / chains.runs;
    for (Index first = 0; first < all.size(); first += per_run) {
      std::vector<double> rest = values;
      rest.erase(rest.begin() + first, rest.begin() + first + per_run);
      each[which].divergence = std::max(
          each[which].divergence, jensen_shannon(std::span(values).subspan(first, per_run), rest, bins));
    }
  });
  Convergence worst{std::ranges::min(each, {}, &Convergence::effective_samples).effective_samples,
                    std::ranges::max(each, {}, &Convergence::divergence).divergence};
  // Chance alone exceeds three times its mean in one comparison in 100,000.
  const double by_chance =
      (bins - 1) / 8.0 * chains.runs * chains.runs / (chains.runs - 1) / worst.effective_samples;
  worst.runs_agree = worst.divergence <= 3 * by_chance;
  return worst;
}

Chains extend(const Target& target, Chains chains, const Extension& options, const RandomStream& random) {
  constexpr Index first_spacing = 8;
  if (options.effective_samples >= static_cast<double>(chains.count() * options.length))
    throw Error(fmt::format("extend: {} chains of {} cannot be worth {} samples", chains.count(),
                            options.length, options.effective_samples));
  for (Convergence state = diagnose(chains); chains.spacing == 0 || !options.is_met(state);) {
    const double wanted =
        std::ceil(static_cast<double>(chains.spacing) * growth(chains, state, options.effective_samples));
    const Index room = std::max<Index>((options.most_moves - chains.moves) / options.length, 1);
    if (room <= chains.spacing) break;
    const Index spacing = std::min(std::max(static_cast<Index>(wanted), first_spacing), room);
    chains = run_stage(target, chains, options.length, spacing, random.fold(chains.moves));
    state = diagnose(chains);
    if (options.on_stage) options.on_stage(chains, state);
  }
  return chains;
}

ChainEvidence estimate_evidence(const Target& target, const Chains& chains, Index draws,
                                const RandomStream& random) {
  const auto [fitted, held_out] = halves(chains);
  const Mixture mixture(fitted, target.periodic, random.fold(0));
  const std::vector<double> at_draws = importance_sample(target, &mixture, draws, random.fold(1)).log_weights;
  std::vector<double> at_samples(held_out.size());
  for (Index row = 0; row < held_out.size(); ++row)
    at_samples[row] = held_out.log_density[row] - mixture.log_density(held_out[row]);
  return {bridge_evidence(at_draws, at_samples, chains.length), summarise_weights(at_draws)};
}

}  // namespace orrery::inference
