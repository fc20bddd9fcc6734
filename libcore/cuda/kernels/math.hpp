#pragma once

// The vocabulary of the elementwise functors, for one number in each thread.

namespace orrery::math {

template <class T>
constexpr bool is_real = T(0.5) == 0.5;

template <class V>
V select(bool condition, V a, V b) {
  return condition ? a : b;
}

// Integers wrap round, as on the CPU.
template <class V, class Operation>
V wrapping(V a, V b, Operation operation) {
  if constexpr (is_real<V>) {
    return operation(a, b);
  } else {
    return V(operation(std::uint64_t(a), std::uint64_t(b)));
  }
}

template <class V>
V negate(V x) {
  if constexpr (is_real<V>) {
    return -x;
  } else {
    return wrapping(V(0), x, std::minus{});
  }
}

template <class V>
V first_lane(V x) {
  return x;
}

inline bool any(bool condition) { return condition; }

// clang-format off
#define ORRERY_UNARY(name)                            \
  inline float name(float x) { return ::name##f(x); } \
  inline double name(double x) { return ::name(x); }
#define ORRERY_BINARY(name)                                       \
  inline float name(float x, float y) { return ::name##f(x, y); } \
  inline double name(double x, double y) { return ::name(x, y); }

ORRERY_UNARY(fabs) ORRERY_UNARY(floor) ORRERY_UNARY(ceil) ORRERY_UNARY(nearbyint) ORRERY_UNARY(sqrt)
ORRERY_UNARY(exp) ORRERY_UNARY(exp2) ORRERY_UNARY(expm1)
ORRERY_UNARY(log) ORRERY_UNARY(log2) ORRERY_UNARY(log10) ORRERY_UNARY(log1p)
ORRERY_UNARY(sin) ORRERY_UNARY(cos) ORRERY_UNARY(tan) ORRERY_UNARY(asin) ORRERY_UNARY(acos) ORRERY_UNARY(atan)
ORRERY_UNARY(sinh) ORRERY_UNARY(cosh) ORRERY_UNARY(tanh) ORRERY_UNARY(asinh) ORRERY_UNARY(acosh) ORRERY_UNARY(atanh)
ORRERY_UNARY(erf) ORRERY_UNARY(erfc) ORRERY_UNARY(lgamma)
ORRERY_BINARY(pow) ORRERY_BINARY(atan2) ORRERY_BINARY(hypot) ORRERY_BINARY(fmod)

#undef ORRERY_UNARY
#undef ORRERY_BINARY

inline float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return ::fma(a, b, c); }
// clang-format on

template <class V>
V abs(V x) {
  if constexpr (is_real<V>) {
    return fabs(x);
  } else {
    return x < 0 ? negate(x) : x;
  }
}

template <class V>
V decay(V x) {
  return exp(-fabs(x));
}

template <class V>
V log1p_of_fraction(V d) {
  return log1p(d);
}

// For integers. A divisor of 0 gives 0.
template <class V>
V fmod(V x, V y) {
  return y == 0 || y == -1 ? 0 : x % y;
}

}  // namespace orrery::math
