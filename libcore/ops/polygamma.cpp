// The derivatives of lgamma. Equation numbers are those of the NIST Digital Library of Mathematical
// Functions.

#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/custom_op.hpp>
#include <orrery/core/ops.hpp>

namespace orrery {
namespace {

double factorial(int n) { return std::tgamma(n + 1); }

// Coefficients come highest power first.
Tensor polynomial(const std::vector<double>& coefficients, const Tensor& x) {
  Tensor total = full_like(x, coefficients[0]);
  for (std::size_t i = 1; i < coefficients.size(); ++i) total = total * x + coefficients[i];
  return total;
}

Tensor integer_power(const Tensor& x, int power) {
  Tensor product = ones_like(x);
  for (int i = 0; i < power; ++i) product *= x;
  return product;
}

// For x > 0: the recurrence 5.15.5 moves x far enough out for the asymptotic series 5.11.2 and 5.15.9.
Tensor for_positive(int n, const Tensor& x) {
  constexpr std::array bernoulli{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                 5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  const bool single = x.dtype() == float32;
  const int shift = (single ? 4 : 10) + n;
  std::vector<double> series;
  for (int k = single ? 4 : 8; k > 0; --k)
    series.push_back(bernoulli.at(k - 1) * factorial(2 * k + n - 1) / factorial(2 * k));

  const Tensor r = 1 / (x + shift);
  Tensor total = integer_power(r, n + 1) * (factorial(n) / 2 + r * polynomial(series, r * r));
  total += n == 0 ? -log(x + shift) : factorial(n - 1) * integer_power(r, n);
  for (int k = shift - 1; k >= 0; --k) total += factorial(n) * integer_power(1 / (x + k), n + 1);
  return n % 2 == 0 ? -total : total;
}

// The n-th derivative of pi cot(pi x). Each is a polynomial in c = cot(pi x), since c' = -pi (1 + c^2).
Tensor cotangent_derivative(int n, const Tensor& x) {
  constexpr double pi = std::numbers::pi;
  std::vector<double> coefficients{0, pi};  // lowest power first
  for (int order = 0; order < n; ++order) {
    std::vector<double> next(coefficients.size() + 1);
    for (std::size_t power = 1; power < coefficients.size(); ++power) {
      const double term = -pi * static_cast<double>(power) * coefficients[power];
      next[power - 1] += term;
      next[power + 1] += term;
    }
    coefficients = next;
  }
  return polynomial({coefficients.rbegin(), coefficients.rend()}, 1 / tan(pi * (x - round(x))));
}

}  // namespace

Tensor polygamma(int order, const Tensor& x) {
  if (order < 0 || order > 20)
    throw Error(fmt::format("polygamma: the order is {}; it must be 0 to 20", order));
  const Elementwise op{
      .name = "polygamma",
      .value =
          [=](const Tensor& t) {
            // Reflection, 5.15.6.
            const Tensor negative = t < 0;
            const Tensor mirrored = for_positive(order, where(negative, 1 - t, t));
            return where(negative, (order % 2 == 0 ? mirrored : -mirrored) - cotangent_derivative(order, t),
                         mirrored);
          },
      .slope = [=](const Tensor& t, const Tensor&) { return polygamma(order + 1, t); },
  };
  return op(x);
}

Tensor digamma(const Tensor& x) { return polygamma(0, x); }

}  // namespace orrery
