#pragma once

// The vocabulary of the elementwise functors, for SIMD vectors of reals, for single integers and for symbols.

#include <cmath>

#include "cpu/jit/symbol.hpp"
#include "cpu/simd.hpp"

namespace orrery::math {

using xsimd::ceil;
using xsimd::floor;
using xsimd::nearbyint;
using xsimd::sqrt;

template <std::integral T>
T select(bool condition, T a, T b) {
  return condition ? a : b;
}
template <class T>
cpu::Vector<T> select(xsimd::batch_bool<T> condition, cpu::Vector<T> a, cpu::Vector<T> b) {
  return xsimd::select(condition, a, b);
}

// Integers wrap round, as in NumPy, where C++ leaves overflow undefined.
template <class V, class Operation>
V wrapping(V a, V b, Operation operation) {
  if constexpr (std::is_integral_v<V>) {
    using Unsigned = std::make_unsigned_t<V>;
    return static_cast<V>(operation(static_cast<Unsigned>(a), static_cast<Unsigned>(b)));
  } else {
    return operation(a, b);
  }
}

// xsimd negates by subtracting from zero, which loses the sign of zero.
template <class V>
V negate(V x) {
  if constexpr (std::is_integral_v<V>) {
    return wrapping(V{0}, x, std::minus{});
  } else {
    return x ^ V(-0.0F);
  }
}

template <class V>
V abs(V x) {
  if constexpr (std::is_integral_v<V>) {
    return x < 0 ? negate(x) : x;
  } else {
    return xsimd::abs(x);
  }
}

template <class T>
T first_lane(cpu::Vector<T> x) {
  return x.data[0];
}

using xsimd::any;

// For the few functions with no accurate vector form.
template <class T, class Function, class... Rest>
cpu::Vector<T> lane_by_lane(Function function, cpu::Vector<T> x, Rest... rest) {
  for (Index i = 0; i < cpu::lanes<T>; ++i) x.data[i] = function(x.data[i], rest.data[i]...);
  return x;
}

// glibc's vector library is up to twice as fast as xsimd 8, and right at the edges where xsimd is not (log
// of denormals, pow(0, 0), erfc). Its symbols follow the x86-64 vector function ABI.
#ifdef ORRERY_LIBMVEC
#if defined(__AVX512F__)
#define ORRERY_SYMBOL(name, arguments, lanes128, lanes256, lanes512) "_ZGVeN" #lanes512 arguments "_" name
#elif defined(__AVX2__)
#define ORRERY_SYMBOL(name, arguments, lanes128, lanes256, lanes512) "_ZGVdN" #lanes256 arguments "_" name
#else
#define ORRERY_SYMBOL(name, arguments, lanes128, lanes256, lanes512) "_ZGVbN" #lanes128 arguments "_" name
#endif
using Floats = cpu::Vector<float>::register_type;
using Doubles = cpu::Vector<double>::register_type;
#define ORRERY_UNARY(name)                                                   \
  Floats vector_##name(Floats) asm(ORRERY_SYMBOL(#name "f", "v", 4, 8, 16)); \
  Doubles vector_##name(Doubles) asm(ORRERY_SYMBOL(#name, "v", 2, 4, 8));    \
  template <class V>                                                         \
  V name(V x) {                                                              \
    return vector_##name(x.data);                                            \
  }
#define ORRERY_BINARY(name)                                                           \
  Floats vector_##name(Floats, Floats) asm(ORRERY_SYMBOL(#name "f", "vv", 4, 8, 16)); \
  Doubles vector_##name(Doubles, Doubles) asm(ORRERY_SYMBOL(#name, "vv", 2, 4, 8));   \
  template <class V>                                                                  \
  V name(V x, V y) {                                                                  \
    return vector_##name(x.data, y.data);                                             \
  }
#else
#define ORRERY_UNARY(name) using xsimd::name;
#define ORRERY_BINARY(name)                                                    \
  template <class V>                                                           \
  V name(V x, V y) {                                                           \
    return lane_by_lane([](auto a, auto b) { return std::name(a, b); }, x, y); \
  }
#endif

ORRERY_UNARY(exp2)
ORRERY_UNARY(log)
ORRERY_UNARY(log2)
ORRERY_UNARY(log10)
ORRERY_UNARY(log1p)
ORRERY_UNARY(sin)
ORRERY_UNARY(cos)
ORRERY_UNARY(tan)
ORRERY_UNARY(asin)
ORRERY_UNARY(acos)
ORRERY_UNARY(atan)
ORRERY_UNARY(sinh)
ORRERY_UNARY(cosh)
ORRERY_UNARY(asinh)
ORRERY_UNARY(acosh)
ORRERY_UNARY(atanh)
ORRERY_UNARY(erf)
ORRERY_UNARY(erfc)
ORRERY_BINARY(pow)
ORRERY_BINARY(atan2)
ORRERY_BINARY(hypot)

#undef ORRERY_UNARY
#undef ORRERY_BINARY
#undef ORRERY_SYMBOL

template <class T>
cpu::Vector<T> multiply_add(cpu::Vector<T> a, cpu::Vector<T> b, cpu::Vector<T> c) {
  return cpu::multiply_add<T>(a, b, c);
}

// Shifts the lowest bits past the mantissa.
template <class T>
cpu::Vector<T> to_exponent(cpu::Vector<T> x) {
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  using Words [[gnu::vector_size(sizeof x)]] = Word;
  return reinterpret_cast<decltype(x.data)>(reinterpret_cast<Words>(x.data)
                                            << (std::numeric_limits<T>::digits - 1));
}

// std::lgamma writes to a global, so threads use the reentrant form.
template <class T>
cpu::Vector<T> lgamma(cpu::Vector<T> x) {
  int sign = 0;
  if constexpr (std::same_as<T, float>) {
    return lane_by_lane([&](float value) { return ::lgammaf_r(value, &sign); }, x);
  } else {
    return lane_by_lane([&](double value) { return ::lgamma_r(value, &sign); }, x);
  }
}

// The remainder of a division that rounds towards zero. An integer divisor of 0 gives 0, as in NumPy.
template <class V>
V fmod(V x, V y) {
  if constexpr (std::is_integral_v<V>) {
    return y == 0 || y == -1 ? 0 : x % y;
  } else {
    return lane_by_lane([](auto a, auto b) { return std::fmod(a, b); }, x, y);
  }
}

}  // namespace orrery::math
