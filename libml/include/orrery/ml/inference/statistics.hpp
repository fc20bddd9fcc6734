#pragma once

#include <span>
#include <vector>

#include <orrery/core/shape.hpp>

namespace orrery::inference {

double mean(std::span<const double> values);
// About the mean, and over the number of values.
double variance(std::span<const double> values);
// Zero if either is constant.
double correlation(std::span<const double> first, std::span<const double> second);

// By linear interpolation, like NumPy's default.
std::vector<double> quantiles(std::vector<double> values, const std::vector<double>& probabilities);

// The Jensen-Shannon divergence of two samples in nats, from 0 to ln 2, over bins that share the second
// sample equally. Samples of one distribution give about (bins - 1) (1 / n + 1 / m) / 8.
double jensen_shannon(std::span<const double> sample, std::span<const double> reference, int bins = 20);

// The p-value of Kolmogorov and Smirnov's two-sided test that the values are uniform on 0 to 1. It is an
// expansion in their number: for 100 values, good to 2% down to p = 0.003.
double uniformity_p_value(std::vector<double> values);
// Of several tests together, by Fisher's method, which takes them as independent.
double combined_p_value(std::span<const double> p_values);

// How many independent draws the values are worth, where each `length` in a row come from one of many
// independent chains. It is judged by the scatter of the chains' means, so chains that are stuck count as one
// draw each.
double effective_samples(std::span<const double> values, Index length);

}  // namespace orrery::inference
