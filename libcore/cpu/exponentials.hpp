#pragma once

// The functions behind the usual activations, in plain arithmetic, so that they fuse with their neighbours
// and take no slow path where a unit saturates. Each is within 3 units in the last place. `cpu/math.hpp`
// supplies the vocabulary first.

#include <array>
#include <limits>
#include <numbers>

namespace orrery::math {

template <class V>
using Real = std::numeric_limits<typename V::value_type>;

template <class V>
inline constexpr bool is_single = Real<V>::digits == 24;

template <class V>
V splat(double number) {
  return V(static_cast<typename V::value_type>(number));
}

// The sum of coefficient(i) x^i over i < count, by Horner's rule.
template <int count, auto coefficient, class V>
V series(V x) {
  V sum = splat<V>(coefficient(count - 1));
  cpu::unrolled<count - 1>([&](auto i) {
    constexpr double next = coefficient(count - 2 - decltype(i)::value);
    sum = multiply_add(sum, x, splat<V>(next));
  });
  return sum;
}

// Adding this rounds a number to an integer n, and leaves the exponent's bits of 2^n at the end of the sum.
template <class V>
inline constexpr double rounder = 1.5 / Real<V>::epsilon() + (Real<V>::max_exponent - 1);

// exp(x) = 2^n (1 + excess).
template <class V>
struct Reduced {
  V n;
  V excess;
};

// With r = x - n ln 2, at most 0.35, the excess is a short Taylor series in r. The first part of ln 2 has so
// few bits that its product with n is exact (Cody and Waite 1980).
template <class V>
Reduced<V> reduced(V x) {
  constexpr double high = is_single<V> ? 0x1.63p-1 : 0x1.62e42feep-1;
  constexpr double low = is_single<V> ? std::numbers::ln2 - high : 0x1.a39ef35793c76p-33;
  const V n = multiply_add(x, splat<V>(std::numbers::log2e), splat<V>(rounder<V>)) - splat<V>(rounder<V>);
  const V r = multiply_add(n, splat<V>(-low), multiply_add(n, splat<V>(-high), x));
  constexpr auto coefficient = [](int i) {
    double factorial = 1;
    for (int factor = 2; factor <= i + 2; ++factor) factorial *= factor;
    return 1 / factorial;
  };
  return {n, multiply_add(r * r, series<(is_single<V> ? 6 : 12), coefficient>(r), r)};
}

// 2^(n + shift), which must be a normal number.
template <class V>
V power_of_two(V n, int shift = 0) {
  return to_exponent(n + splat<V>(rounder<V> + shift));
}

// Past these, exp(x) is 0 or infinite. A NaN passes through.
template <class V>
V at_least(V x, double low = is_single<V> ? -105 : -746) {
  return select(x < splat<V>(low), splat<V>(low), x);
}
template <class V>
V at_most(V x, double high = is_single<V> ? 89 : 710) {
  return select(splat<V>(high) < x, splat<V>(high), x);
}

// 2^n goes in two halves, since it may be too large or too small for a normal number.
template <class V>
V exp(V x) {
  const auto [n, excess] = reduced(at_most(at_least(x)));
  const V half = multiply_add(n, splat<V>(0.5), splat<V>(rounder<V>)) - splat<V>(rounder<V>);
  const V scale = power_of_two(half);
  return multiply_add(excess, scale, scale) * power_of_two(n - half);
}

// Twice (2^(n-1) excess + 2^(n-1) - 1/2). The smallest numbers, and the sign of zero, would not survive that.
template <class V>
V expm1(V x) {
  const auto [n, excess] = reduced(at_most(at_least(x, -40)));
  const V scale = power_of_two(n, -1);
  const V half = multiply_add(excess, scale, scale - splat<V>(0.5));
  return select(abs(x) < splat<V>(Real<V>::epsilon() / 2), x, half + half);
}

template <class V>
V tanh(V x) {
  const V less_one = math::expm1(splat<V>(-2) * abs(x));
  const V negative = less_one / (less_one + splat<V>(2));
  return select(x > splat<V>(0), negate(negative), select(x < splat<V>(0), negative, x));
}

// exp(-|x|).
template <class V>
V decay(V x) {
  const auto [n, excess] = reduced(at_least(negate(abs(x))));
  const V scale = power_of_two(n, 64);
  return multiply_add(excess, scale, scale) * splat<V>(0x1p-64);
}

// log(1 + d) for d in [0, 1], as the series of 2 atanh(u / 2) with u = 2 d / (2 + d).
template <class V>
V log1p_of_fraction(V d) {
  const V u = d / multiply_add(d, splat<V>(0.5), splat<V>(1));
  const V square = u * u;
  constexpr auto coefficient = [](int i) {
    return 1 / ((2 * i + 3) * static_cast<double>(Index{4} << 2 * i));
  };
  return multiply_add(u * square, series<(is_single<V> ? 6 : 15), coefficient>(square), u);
}

}  // namespace orrery::math
