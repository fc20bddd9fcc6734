#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/prior.hpp>

namespace orrery::inference {
namespace {

using std::numbers::pi;

void require_order(double minimum, double maximum) {
  if (!std::isfinite(maximum - minimum) || minimum >= maximum)
    throw InputError(
        fmt::format("the minimum {} must be below the maximum {}, and both finite", minimum, maximum));
}

// Lets pi be typed as 3.1416.
void fit_within(double& minimum, double& maximum, double least, double most) {
  constexpr double slack = 5e-3;
  if (minimum < least - slack || maximum > most + slack)
    throw InputError(fmt::format("the bounds {} and {} must lie within {:.5f} to {:.5f} radians", minimum,
                                 maximum, least, most));
  minimum = std::max(minimum, least);
  maximum = std::min(maximum, most);
  require_order(minimum, maximum);
}

// A density that is linear between the points `x`.
struct Table {
  std::vector<double> x, density, cumulative;

  static std::size_t interval(const std::vector<double>& edges, double value) {
    return std::upper_bound(edges.begin() + 1, edges.end() - 1, value) - edges.begin() - 1;
  }

  double slope(std::size_t row) const { return (density[row + 1] - density[row]) / (x[row + 1] - x[row]); }

  double at(double value) const {
    const std::size_t row = interval(x, value);
    return (density[row] + slope(row) * (value - x[row])) / cumulative.back();
  }

  double below(double value) const {
    const std::size_t row = interval(x, value);
    const double past = value - x[row];
    return (cumulative[row] + past * (density[row] + slope(row) * past / 2)) / cumulative.back();
  }

  double quantile(double probability) const {
    const std::size_t row = interval(cumulative, probability * cumulative.back());
    const double rest = probability * cumulative.back() - cumulative[row];
    const double reached = std::sqrt(std::max(density[row] * density[row] + 2 * slope(row) * rest, 0.0));
    return x[row] + (rest > 0 ? 2 * rest / (density[row] + reached) : 0);
  }
};

}  // namespace

Distribution::Distribution(double minimum, double maximum, Function density, Function quantile,
                           Function cumulative)
    : minimum_(minimum),
      maximum_(maximum),
      density_(std::move(density)),
      quantile_(std::move(quantile)),
      cumulative_(std::move(cumulative)) {}

double Distribution::quantile(double probability) const {
  return std::clamp(quantile_(probability), minimum_, maximum_);
}

double Distribution::cumulative(double x) const {
  return std::clamp(cumulative_(std::clamp(x, minimum_, maximum_)), 0.0, 1.0);
}

Distribution Distribution::fixed(double value) {
  if (!std::isfinite(value)) throw InputError(fmt::format("a fixed value must be finite, not {}", value));
  return {value, value, [](double) { return 1.0; }, [=](double) { return value; },
          [](double) { return 1.0; }};
}

Distribution Distribution::uniform(double minimum, double maximum) {
  require_order(minimum, maximum);
  const double width = maximum - minimum;
  Distribution made{minimum, maximum, [=](double) { return 1 / width; },
                    [=](double p) { return minimum + p * width; },
                    [=](double x) { return (x - minimum) / width; }};
  made.is_uniform_ = true;
  return made;
}

Distribution Distribution::sine(double minimum, double maximum) {
  fit_within(minimum, maximum, 0, pi);
  const double top = std::cos(minimum);
  const double total = top - std::cos(maximum);
  return {minimum, maximum, [=](double x) { return std::sin(x) / total; },
          [=](double p) { return std::acos(std::max(top - p * total, -1.0)); },
          [=](double x) { return (top - std::cos(x)) / total; }};
}

Distribution Distribution::cosine(double minimum, double maximum) {
  fit_within(minimum, maximum, -pi / 2, pi / 2);
  const double bottom = std::sin(minimum);
  const double total = std::sin(maximum) - bottom;
  return {minimum, maximum, [=](double x) { return std::cos(x) / total; },
          [=](double p) { return std::asin(std::min(bottom + p * total, 1.0)); },
          [=](double x) { return (std::sin(x) - bottom) / total; }};
}

Distribution Distribution::power_law(double exponent, double minimum, double maximum) {
  require_order(minimum, maximum);
  const double power = exponent + 1;
  const auto integral = [=](double x) { return power == 0 ? std::log(x) : std::pow(x, power) / power; };
  const double bottom = integral(minimum);
  const double total = integral(maximum) - bottom;
  if (minimum < 0 || !std::isnormal(total))
    throw InputError(
        fmt::format("a power law of exponent {} cannot run from {} to {}", exponent, minimum, maximum));
  return {minimum, maximum, [=](double x) { return std::pow(x, exponent) / total; },
          [=](double p) {
            return power == 0 ? std::exp(bottom + p * total)
                              : std::pow(power * (bottom + p * total), 1 / power);
          },
          [=](double x) { return (integral(x) - bottom) / total; }};
}

Distribution Distribution::tabulated(const Function& density, double minimum, double maximum) {
  constexpr int rows = 2048;
  require_order(minimum, maximum);
  const auto table = std::make_shared<Table>();
  for (int row = 0; row < rows; ++row) {
    // Positive quantities may span decades, so their points crowd towards the minimum.
    const double part = static_cast<double>(row) / (rows - 1);
    const double x = std::lerp(minimum, maximum, minimum >= 0 ? part * (1 + 99 * part) / 100 : part);
    const double value = density(x);
    if (!std::isfinite(value) || value < 0)
      throw InputError(fmt::format("the density is {} at {}", value, x));
    table->cumulative.push_back(row == 0 ? 0
                                         : table->cumulative.back() +
                                               (x - table->x.back()) * (value + table->density.back()) / 2);
    table->x.push_back(x);
    table->density.push_back(value);
  }
  if (table->cumulative.back() == 0) throw InputError("the density is zero throughout");
  return {minimum, maximum, [=](double x) { return table->at(x); },
          [=](double p) { return table->quantile(p); }, [=](double x) { return table->below(x); }};
}

}  // namespace orrery::inference
