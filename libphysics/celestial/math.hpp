#pragma once

#include <cmath>
#include <utility>

#include <xsimd/xsimd.hpp>

// All that the stepping code asks of a scalar type beyond arithmetic, for numbers and for SIMD batches.
namespace orrery::physics::math {

using std::fma;
using std::sqrt;
using xsimd::fma;
using xsimd::sincos;
using xsimd::sqrt;

#if XSIMD_WITH_AVX512F
// xsimd 8 does not fuse these on AVX-512.
inline xsimd::batch<float> fma(const xsimd::batch<float>& x, const xsimd::batch<float>& y,
                               const xsimd::batch<float>& z) {
  return _mm512_fmadd_ps(x, y, z);
}
inline xsimd::batch<double> fma(const xsimd::batch<double>& x, const xsimd::batch<double>& y,
                                const xsimd::batch<double>& z) {
  return _mm512_fmadd_pd(x, y, z);
}
#endif

inline std::pair<double, double> sincos(double angle) { return {std::sin(angle), std::cos(angle)}; }

// scale / distance^3, from the square of the distance.
template <class Real>
Real over_cube(const Real& scale, const Real& square) {
  return scale / (square * sqrt(square));
}

#if XSIMD_WITH_SSE2
// x86 estimates 1 / sqrt to 12 bits or more. One Newton step on its cube, y^3 (5 - 3 square y^2) / 2, reaches
// float32's precision at half the cost of a root and a division. Without that step survival is 2% too low.
inline xsimd::batch<float> over_cube(const xsimd::batch<float>& scale, const xsimd::batch<float>& square) {
  using Floats = xsimd::batch<float>;
#if XSIMD_WITH_AVX512F
  const Floats y =
      _mm512_maskz_rsqrt14_ps(0xFFFF, square);  // xsimd 8 names an intrinsic that does not exist.
#else
  const Floats y = xsimd::rsqrt(square);
#endif
  const Floats y_squared = y * y;
  return (y * (scale * -1.5F)) * y_squared * math::fma(square, y_squared, Floats(-5.0F / 3));
}
#endif

}  // namespace orrery::physics::math
