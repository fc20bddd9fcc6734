#pragma once

#include <array>
#include <numbers>
#include <vector>

#include <xsimd/xsimd.hpp>

#include <orrery/core/shape.hpp>

namespace orrery::physics::gw {

using Pack = xsimd::batch<double>;
inline constexpr Index lanes = Pack::size;

inline constexpr Index padded(Index size) { return (size + lanes - 1) / lanes * lanes; }

template <class Array>
Pack load(const Array& values, Index at) {
  return Pack::load_unaligned(values.data() + at);
}

template <class Array>
void store(Array& values, Index at, Pack pack) {
  pack.store_unaligned(values.data() + at);
}

// terms[0] + terms[1] x + ...
template <class Real, std::size_t count>
[[gnu::always_inline]] inline Real polynomial(const std::array<double, count>& terms, Real x) {
  Real sum(terms.back());
#pragma GCC unroll 16
  for (std::size_t power = count - 1; power > 0; --power) sum = sum * x + terms[power - 1];
  return sum;
}

struct ComplexPack {
  Pack real = Pack(0.0);
  Pack imag = Pack(0.0);

  ComplexPack operator+(const ComplexPack& other) const { return {real + other.real, imag + other.imag}; }
  ComplexPack operator*(Pack scale) const { return {real * scale, imag * scale}; }
  ComplexPack operator*(const ComplexPack& other) const {
    return {real * other.real - imag * other.imag, real * other.imag + imag * other.real};
  }
  Pack norm() const { return real * real + imag * imag; }
};

// exp(i angle), to 1e-12 plus the rounding of the angle. Phases here run to thousands of radians, where
// xsimd's sincos branches; this takes Taylor series at half the angle, and squares.
[[gnu::always_inline]] inline ComplexPack phasor(Pack angle) {
  static constexpr auto series = [] {
    std::array<std::array<double, 9>, 2> cos_and_sin{};
    double term = 1;
    for (int power = 0; power < 18; ++power) {
      cos_and_sin[power % 2][power / 2] = power % 4 < 2 ? term : -term;
      term *= std::numbers::pi / (power + 1);
    }
    return cos_and_sin;
  }();
  const Pack turns = angle * (std::numbers::inv_pi / 2);
  const Pack part = turns - xsimd::nearbyint(turns);
  const Pack cos = polynomial(series[0], part * part);
  const Pack sin = polynomial(series[1], part * part) * part;
  return {cos * cos - sin * sin, (cos + cos) * sin};
}

}  // namespace orrery::physics::gw
