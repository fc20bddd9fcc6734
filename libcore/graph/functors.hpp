#pragma once

// What each elementwise primitive computes, written once for every back end. The back end supplies the `math`
// namespace first, and chooses V: a number, a SIMD vector or a symbol.

#include <functional>

#include <orrery/core/philox.hpp>

#include "graph/polygamma.hpp"
#include "graph/primitive.hpp"

namespace orrery {

template <MapOp op>
inline constexpr auto functor = nullptr;

// clang-format off
#define ORRERY_FUNCTOR(op) template <> inline constexpr auto functor<MapOp::op> = []<class V>

ORRERY_FUNCTOR(negate)(V x) { return math::negate(x); };
ORRERY_FUNCTOR(abs)(V x) { return math::abs(x); };
ORRERY_FUNCTOR(sign)(V x) { return math::select(x > V(0), V(1), math::select(x < V(0), V(-1), x)); };
ORRERY_FUNCTOR(floor)(V x) { return math::floor(x); };
ORRERY_FUNCTOR(ceil)(V x) { return math::ceil(x); };
ORRERY_FUNCTOR(round)(V x) { return math::nearbyint(x); };
ORRERY_FUNCTOR(relu)(V x) { return math::select(x < V(0), V(0), x); };
ORRERY_FUNCTOR(sqrt)(V x) { return math::sqrt(x); };
ORRERY_FUNCTOR(exp)(V x) { return math::exp(x); };
ORRERY_FUNCTOR(exp2)(V x) { return math::exp2(x); };
ORRERY_FUNCTOR(expm1)(V x) { return math::expm1(x); };
ORRERY_FUNCTOR(log)(V x) { return math::log(x); };
ORRERY_FUNCTOR(log2)(V x) { return math::log2(x); };
ORRERY_FUNCTOR(log10)(V x) { return math::log10(x); };
ORRERY_FUNCTOR(log1p)(V x) { return math::log1p(x); };
ORRERY_FUNCTOR(sin)(V x) { return math::sin(x); };
ORRERY_FUNCTOR(cos)(V x) { return math::cos(x); };
ORRERY_FUNCTOR(tan)(V x) { return math::tan(x); };
ORRERY_FUNCTOR(asin)(V x) { return math::asin(x); };
ORRERY_FUNCTOR(acos)(V x) { return math::acos(x); };
ORRERY_FUNCTOR(atan)(V x) { return math::atan(x); };
ORRERY_FUNCTOR(sinh)(V x) { return math::sinh(x); };
ORRERY_FUNCTOR(cosh)(V x) { return math::cosh(x); };
ORRERY_FUNCTOR(tanh)(V x) { return math::tanh(x); };
ORRERY_FUNCTOR(asinh)(V x) { return math::asinh(x); };
ORRERY_FUNCTOR(acosh)(V x) { return math::acosh(x); };
ORRERY_FUNCTOR(atanh)(V x) { return math::atanh(x); };
ORRERY_FUNCTOR(erf)(V x) { return math::erf(x); };
ORRERY_FUNCTOR(erfc)(V x) { return math::erfc(x); };
ORRERY_FUNCTOR(lgamma)(V x) { return math::lgamma(x); };

// exp(-|x|) is at most 1, so neither of these overflows, and both keep their relative accuracy in the tails.
ORRERY_FUNCTOR(sigmoid)(V x) {
  const V decay = math::decay(x);
  return math::select(x >= V(0), V(1), decay) / (V(1) + decay);
};
ORRERY_FUNCTOR(softplus)(V x) { return functor<MapOp::relu>(x) + math::log1p_of_fraction(math::decay(x)); };

ORRERY_FUNCTOR(add)(V a, V b) { return math::wrapping(a, b, std::plus{}); };
ORRERY_FUNCTOR(subtract)(V a, V b) { return math::wrapping(a, b, std::minus{}); };
ORRERY_FUNCTOR(multiply)(V a, V b) { return math::wrapping(a, b, std::multiplies{}); };
ORRERY_FUNCTOR(divide)(V a, V b) { return a / b; };
ORRERY_FUNCTOR(pow)(V a, V b) { return math::pow(a, b); };
ORRERY_FUNCTOR(atan2)(V y, V x) { return math::atan2(y, x); };
ORRERY_FUNCTOR(hypot)(V x, V y) { return math::hypot(x, y); };
ORRERY_FUNCTOR(polygamma)(V x, V order) { return polygamma_of(static_cast<int>(math::first_lane(order)), x); };
ORRERY_FUNCTOR(gate)(V g, V y) { return math::select(y > V(0), g, V(0)); };

// A NaN on either side wins.
ORRERY_FUNCTOR(maximum)(V a, V b) { return math::select(a == a, math::select(a > b, a, b), a); };  // NOLINT(misc-redundant-expression)
ORRERY_FUNCTOR(minimum)(V a, V b) { return math::select(a == a, math::select(a < b, a, b), a); };  // NOLINT(misc-redundant-expression)

ORRERY_FUNCTOR(clip)(V x, V low, V high) { return functor<MapOp::minimum>(functor<MapOp::maximum>(x, low), high); };

// Equal infinities have no difference.
ORRERY_FUNCTOR(logaddexp)(V a, V b) {
  return functor<MapOp::maximum>(a, b) + math::log1p_of_fraction(math::decay(math::select(a == b, V(0), a - b)));
};

// Takes the sign of the divisor, as in NumPy.
ORRERY_FUNCTOR(mod)(V a, V b) {
  const V rest = math::fmod(a, b);
  const V shifted = functor<MapOp::add>(rest, b);
  return math::select(b < V(0), math::select(rest > V(0), shifted, rest), math::select(rest < V(0), shifted, rest));
};

// Draws use purpose 0, so a derived key is never also a draw.
ORRERY_FUNCTOR(fold_key)(V key, V item) { return static_cast<V>(philox(key, item, 1)[0]); };

ORRERY_FUNCTOR(less)(V a, V b) { return a < b; };
ORRERY_FUNCTOR(less_equal)(V a, V b) { return a <= b; };
ORRERY_FUNCTOR(equal)(V a, V b) { return a == b; };
ORRERY_FUNCTOR(not_equal)(V a, V b) { return a != b; };

ORRERY_FUNCTOR(where)(auto condition, V a, V b) { return condition ? a : b; };

#undef ORRERY_FUNCTOR
// clang-format on

}  // namespace orrery
