#pragma once

// The derivatives of lgamma, over the back end's `math` namespace. Equation numbers are those of the NIST
// Digital Library of Mathematical Functions.

#include <array>
#include <numbers>

namespace orrery {

// The n-th derivative of pi cot(pi x). Each is a polynomial in c = cot(pi x), since c' = -pi (1 + c^2).
template <class V>
V cotangent_derivative(int n, V x) {
  constexpr double pi = std::numbers::pi;
  std::array<double, 24> coefficients{0, pi};
  for (int order = 0; order < n; ++order) {
    std::array<double, 24> next{};
    for (int power = 1; power <= order + 1; ++power) {
      next[power - 1] -= pi * power * coefficients[power];
      next[power + 1] -= pi * power * coefficients[power];
    }
    coefficients = next;
  }
  const V c = V(1) / math::tan(V(pi) * (x - math::nearbyint(x)));
  V total(coefficients[n + 1]);
  for (int power = n; power >= 0; --power) total = total * c + V(coefficients[power]);
  return total;
}

// For 0 <= n <= 20. Reflection (5.15.6) makes x positive, and the recurrence (5.15.5) moves it far enough out
// for the asymptotic series (5.11.2, 5.15.9).
template <class V>
V polygamma_of(int n, V x) {
  constexpr std::array bernoulli{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                 5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  constexpr bool is_single = sizeof(math::first_lane(x)) == 4;
  const auto to_the_n = [n](V base) {
    V product(1);
    for (int i = 0; i < n; ++i) product *= base;
    return product;
  };
  const auto negative = x < V(0);
  const V start = math::select(negative, V(1) - x, x);
  const int shift = (is_single ? 4 : 10) + n;

  // Everything is over n!.
  const V r = V(1) / (start + V(shift));
  V series(0.5);
  V power = r;
  double factor = 1;
  for (int k = 1; k <= (is_single ? 4 : 8); ++k, power *= r * r) {
    factor *= k == 1 ? (n + 1) / 2.0 : (2 * k + n - 2) * (2 * k + n - 1) / (2.0 * k * (2 * k - 1));
    series += V(bernoulli[k - 1] * factor) * power;
  }
  V total = to_the_n(r) * r * series + (n == 0 ? math::log(r) : to_the_n(r) / V(n));
  for (int k = shift - 1; k >= 0; --k) {
    const V term = V(1) / (start + V(k));
    total += to_the_n(term) * term;
  }
  double scale = -1;
  for (int k = 1; k <= n; ++k) scale *= -k;
  total *= V(scale);
  if (!math::any(negative)) return total;
  return math::select(negative, (n % 2 == 0 ? total : V(-1) * total) - cotangent_derivative(n, x), total);
}

}  // namespace orrery
