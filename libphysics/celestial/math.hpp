#pragma once

// All that the stepping code asks of a scalar type beyond arithmetic and comparison. NVRTC, which has no
// standard headers, sees only the part for plain numbers.

#ifndef __CUDACC_RTC__
#include <cmath>

#include <xsimd/xsimd.hpp>
#endif

#ifdef __CUDACC_RTC__
#define ORRERY_STEP_INLINE __forceinline__
#else
#define ORRERY_STEP_INLINE [[gnu::always_inline]] inline
#endif

namespace orrery::physics::math {

#ifdef __CUDACC_RTC__
using ::floor;
using ::fma;
using ::sqrt;
#else
using std::floor;
using std::fma;
using std::sqrt;
using xsimd::floor;
using xsimd::fma;
using xsimd::select;
using xsimd::sqrt;
#endif

inline float select(bool condition, float yes, float no) { return condition ? yes : no; }
inline double select(bool condition, double yes, double no) { return condition ? yes : no; }

// float or double: the type of one number in a `Real`.
template <class Real>
struct ElementOf {
  using Type = Real;
};
template <class Real>
  requires requires { typename Real::value_type; }
struct ElementOf<Real> {
  using Type = typename Real::value_type;
};
template <class Real>
constexpr bool is_float32 = sizeof(typename ElementOf<Real>::Type) == 4;

template <class Real>
ORRERY_STEP_INLINE Real constant(double value) {
  return Real(static_cast<typename ElementOf<Real>::Type>(value));
}

// 1 / sqrt(x), to three digits or more.
template <class Real>
Real rough_inverse_root(const Real& x) {
  return Real(1) / sqrt(x);
}

// scale / distance^3, from the square of the distance.
template <class Real>
Real over_cube(const Real& scale, const Real& square) {
  return scale / (square * sqrt(square));
}

#ifdef __CUDACC_RTC__
// A GPU finds 1 / sqrt to within two units in the last place, and far sooner than a root and a quotient.
inline float rough_inverse_root(float x) { return rsqrtf(x); }
inline double rough_inverse_root(double x) { return rsqrt(x); }

template <class Real>
  requires(sizeof(Real) <= sizeof(double))
Real over_cube(const Real& scale, const Real& square) {
  const Real y = rough_inverse_root(square);
  return (y * scale) * (y * y);
}
#endif

#if XSIMD_WITH_AVX512F
// xsimd 8 does not fuse these on AVX-512, and its rsqrt names an intrinsic that does not exist.
inline xsimd::batch<float> fma(const xsimd::batch<float>& x, const xsimd::batch<float>& y,
                               const xsimd::batch<float>& z) {
  return _mm512_fmadd_ps(x, y, z);
}
inline xsimd::batch<double> fma(const xsimd::batch<double>& x, const xsimd::batch<double>& y,
                                const xsimd::batch<double>& z) {
  return _mm512_fmadd_pd(x, y, z);
}
inline xsimd::batch<float> rough_inverse_root(const xsimd::batch<float>& x) {
  return _mm512_maskz_rsqrt14_ps(0xFFFF, x);
}
inline xsimd::batch<double> rough_inverse_root(const xsimd::batch<double>& x) {
  return _mm512_maskz_rsqrt14_pd(0xFF, x);
}

// With y the estimate and r = square y^2 - 1, which is below 2^-13, this is y^3 (1 + r)^-3/2 as a series.
inline xsimd::batch<double> over_cube(const xsimd::batch<double>& scale, const xsimd::batch<double>& square) {
  using Doubles = xsimd::batch<double>;
  const Doubles finite = xsimd::min(square, Doubles(1e300));
  const Doubles y = rough_inverse_root(finite);
  const Doubles y_squared = y * y;
  const Doubles r = math::fma(finite, y_squared, Doubles(-1));
  const Doubles series =
      math::fma(math::fma(math::fma(r, Doubles(-2.1875), Doubles(1.875)), r, Doubles(-1.5)), r, Doubles(1));
  return (y * scale) * y_squared * series;
}
#elif XSIMD_WITH_SSE2
inline xsimd::batch<float> rough_inverse_root(const xsimd::batch<float>& x) { return xsimd::rsqrt(x); }
#endif

#if XSIMD_WITH_SSE2
// x86 estimates 1 / sqrt to 12 bits or more. One Newton step on its cube, y^3 (5 - 3 square y^2) / 2, reaches
// float32's precision at half the cost of a root and a division. Without that step survival is 2% too low.
inline xsimd::batch<float> over_cube(const xsimd::batch<float>& scale, const xsimd::batch<float>& square) {
  using Floats = xsimd::batch<float>;
  const Floats y = rough_inverse_root(square);
  const Floats y_squared = y * y;
  return (y * (scale * -1.5F)) * y_squared * math::fma(square, y_squared, Floats(-5.0F / 3));
}
#endif

}  // namespace orrery::physics::math
