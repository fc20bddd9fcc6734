#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/special_functions/gamma.hpp>
#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/statistics.hpp>

namespace orrery::inference {
namespace {

double covariance(std::span<const double> first, std::span<const double> second) {
  const double first_mean = mean(first);
  const double second_mean = mean(second);
  double sum = 0;
  for (std::size_t row = 0; row < first.size(); ++row)
    sum += (first[row] - first_mean) * (second[row] - second_mean);
  return sum / static_cast<double>(first.size());
}

}  // namespace

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance(std::span<const double> values) { return covariance(values, values); }

double correlation(std::span<const double> first, std::span<const double> second) {
  if (first.size() != second.size())
    throw Error(fmt::format("correlation: the samples have {} and {} values", first.size(), second.size()));
  const double scale = std::sqrt(variance(first) * variance(second));
  return scale > 0 ? covariance(first, second) / scale : 0;
}

std::vector<double> quantiles(std::vector<double> values, const std::vector<double>& probabilities) {
  if (values.empty() || std::ranges::any_of(values, [](double x) { return std::isnan(x); }))
    throw Error("quantiles: the sample is empty or holds a NaN");
  // Placing a few ranks is quicker than sorting.
  const bool sorts = probabilities.size() > 4;
  if (sorts) std::ranges::sort(values);
  std::vector<double> result;
  for (const double probability : probabilities) {
    const double place = std::clamp(probability, 0.0, 1.0) * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<Index>(place);
    if (!sorts) std::ranges::nth_element(values, below);
    const auto next = std::min(below + 1, values.end() - 1);
    result.push_back(
        std::lerp(*below, sorts ? *next : *std::min_element(next, values.end()), place - std::floor(place)));
  }
  return result;
}

double jensen_shannon(std::span<const double> sample, std::span<const double> reference, int bins) {
  if (sample.empty() || bins < 2)
    throw Error(fmt::format("jensen_shannon: {} values in {} bins cannot be compared", sample.size(), bins));
  std::vector<double> probabilities;
  for (int edge = 1; edge < bins; ++edge) probabilities.push_back(static_cast<double>(edge) / bins);
  const std::vector<double> edges = quantiles({reference.begin(), reference.end()}, probabilities);
  const auto shares = [&](std::span<const double> values) {
    std::vector<double> histogram(bins);
    for (const double value : values) {
      // A value that many samples share, such as a fixed one, gets a bin of its own between the equal edges.
      const auto [first, last] = std::ranges::equal_range(edges, value);
      histogram[first - edges.begin() + (last - first) / 2] += 1 / static_cast<double>(values.size());
    }
    return histogram;
  };
  const auto term = [](double own, double other) {
    return own > 0 ? own * std::log(2 * own / (own + other)) / 2 : 0;
  };
  const std::vector<double> first = shares(sample);
  const std::vector<double> second = shares(reference);
  double sum = 0;
  for (int bin = 0; bin < bins; ++bin) sum += term(first[bin], second[bin]) + term(second[bin], first[bin]);
  return std::max(sum, 0.0);
}

double uniformity_p_value(std::vector<double> values) {
  if (values.empty()) throw Error("uniformity_p_value: the sample is empty");
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double gap = 0;
  for (std::size_t rank = 0; rank < values.size(); ++rank)
    gap = std::max(gap, 0.5 / count + std::abs(values[rank] - (static_cast<double>(rank) + 0.5) / count));
  // The limiting distribution, with Vrbik's 2018 correction for a finite sample.
  const double scaled = std::sqrt(count) * gap;
  const double corrected = scaled + 1 / (6 * std::sqrt(count)) + (scaled - 1) / (4 * count);
  double sum = 0;
  for (int k = 1000; k > 0; --k) sum = std::exp(-2 * std::pow(k * corrected, 2)) - sum;
  return std::min(2 * sum, 1.0);
}

double combined_p_value(std::span<const double> p_values) {
  double surprise = 0;
  for (const double p : p_values) surprise -= std::log(std::max(p, 1e-300));
  return boost::math::gamma_q(static_cast<double>(p_values.size()), surprise);
}

double effective_samples(std::span<const double> values, Index length) {
  if (length < 1 || std::ssize(values) < 2 * length || std::ssize(values) % length != 0)
    throw Error(
        fmt::format("effective_samples: {} values are not two or more chains of {}", values.size(), length));
  std::vector<double> means;
  for (Index first = 0; first < std::ssize(values); first += length)
    means.push_back(mean(values.subspan(first, length)));
  const auto all = static_cast<double>(values.size());
  const double of_means = variance(means);
  return of_means > 0 ? std::min(all, static_cast<double>(means.size()) * variance(values) / of_means) : all;
}

}  // namespace orrery::inference
