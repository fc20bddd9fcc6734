#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <tbb/parallel_for.h>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/importance.hpp>
#include <orrery/ml/inference/statistics.hpp>

namespace orrery::inference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct ScaledWeights {
  std::vector<double> values;  // The largest is 1, unless all are 0.
  double log_scale = -infinity;
  double sum = 0;
};

ScaledWeights scaled(std::span<const double> log_weights) {
  ScaledWeights weights;
  for (const double log_weight : log_weights) weights.log_scale = std::fmax(weights.log_scale, log_weight);
  if (weights.log_scale == infinity) throw Error("importance sampling: a weight is infinite");
  for (const double log_weight : log_weights) {
    weights.values.push_back(log_weight > -infinity ? std::exp(log_weight - weights.log_scale) : 0);
    weights.sum += weights.values.back();
  }
  return weights;
}

}  // namespace

WeightSummary summarise_weights(std::span<const double> log_weights) {
  const ScaledWeights weights = scaled(log_weights);
  if (weights.sum == 0) return {.evidence = {-infinity, infinity}};
  const auto draws = static_cast<double>(log_weights.size());
  const double effective =
      weights.sum * weights.sum /
      std::inner_product(weights.values.begin(), weights.values.end(), weights.values.begin(), 0.0);
  return {.evidence = {weights.log_scale + std::log(weights.sum / draws),
                       std::sqrt(std::max(1 / effective - 1 / draws, 0.0))},
          .effective_samples = effective,
          .efficiency = effective / draws,
          .largest_weight = 1 / weights.sum};
}

std::vector<Index> resample(std::span<const double> log_weights, Index count, RandomStream random) {
  const ScaledWeights weights = scaled(log_weights);
  if (weights.sum == 0) throw Error("resample: every weight is zero");
  const double offset = random.uniform();
  std::vector<Index> rows;
  double passed = 0;
  for (Index row = 0; row < std::ssize(weights.values); ++row) {
    passed += weights.values[row];
    while (std::ssize(rows) < count &&
           static_cast<double>(rows.size()) + offset <= passed / weights.sum * static_cast<double>(count))
      rows.push_back(row);
  }
  return rows;
}

void Either::draw(RandomStream& random, std::span<double> point) const {
  (random.uniform() < share_ ? first_ : second_).draw(random, point);
}

double Either::log_density(Point point) const {
  const double first = first_.log_density(point);
  const double second = second_.log_density(point);
  const double larger = std::max(first, second);
  return larger + std::log(share_ * std::exp(first - larger) + (1 - share_) * std::exp(second - larger));
}

WeightedSamples importance_sample(const Target& target, const Proposal* proposal, Index draws,
                                  const RandomStream& random) {
  WeightedSamples result{Samples::blank(target.dimensions, draws), std::vector<double>(draws)};
  tbb::parallel_for(Index{0}, draws, [&](Index row) {
    RandomStream own = random.fold(row);
    const std::span<double> point = result.samples[row];
    if (proposal != nullptr) {
      proposal->draw(own, point);
    } else {
      std::ranges::generate(point, [&] { return own.uniform(); });
    }
    const double log_density = std::fmax(target.log_density(point), -infinity);
    result.samples.log_density[row] = log_density;
    result.log_weights[row] = log_density - (proposal != nullptr ? proposal->log_density(point) : 0);
  });
  return result;
}

Evidence bridge_evidence(std::span<const double> at_draws, std::span<const double> at_samples, Index length) {
  Evidence evidence = summarise_weights(at_draws).evidence;
  if (!std::isfinite(evidence.log_value)) return evidence;
  const auto draws = static_cast<double>(at_draws.size());
  const double log_odds = std::log(effective_samples(at_samples, length) / draws);

  // The chance that each point came from the other side. At the true evidence the two sums balance.
  std::vector<double> from_draws(at_draws.size());
  std::vector<double> from_samples(at_samples.size());
  for (int pass = 0; pass < 1000; ++pass) {
    const double shift = log_odds - evidence.log_value;
    std::ranges::transform(at_draws, from_draws.begin(),
                           [&](double x) { return x > -infinity ? 1 / (1 + std::exp(-x - shift)) : 0; });
    std::ranges::transform(at_samples, from_samples.begin(),
                           [&](double x) { return 1 / (1 + std::exp(x + shift)); });
    const double step = std::log(mean(from_draws) / mean(from_samples)) - log_odds;
    evidence.log_value += step;
    if (!(std::abs(step) > 1e-6)) break;
  }
  const auto relative_variance = [](const std::vector<double>& terms) {
    return variance(terms) / std::pow(mean(terms), 2);
  };
  evidence.error = std::sqrt(relative_variance(from_draws) / draws +
                             relative_variance(from_samples) / effective_samples(from_samples, length));
  return evidence;
}

}  // namespace orrery::inference
