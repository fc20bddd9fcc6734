#include <limits>

#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "graph/emit.hpp"
#include "ops/map.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor binary(MapOp op, const Term& a, const Term& b, Dtype dtype) {
  return apply_map(op, a.as(dtype), b.as(dtype));
}

Tensor alike(MapOp op, const Term& a, const Term& b) { return binary(op, a, b, common_dtype(a, b)); }

// Bools count as 0 and 1.
Dtype numeric(Dtype dtype) { return dtype == boolean ? int64 : dtype; }
Tensor arithmetic(MapOp op, const Term& a, const Term& b) {
  return binary(op, a, b, numeric(common_dtype(a, b)));
}
Tensor arithmetic(MapOp op, const Tensor& x) { return apply_map(op, astype(x, numeric(x.dtype()))); }

Tensor real(MapOp op, const Term& a, const Term& b) {
  return binary(op, a, b, real_dtype(common_dtype(a, b)));
}
Tensor real(MapOp op, const Tensor& x) { return apply_map(op, as_real(x)); }
Tensor rounding(MapOp op, const Tensor& x) {
  return is_floating(x.dtype()) ? apply_map(op, stop_gradient(x)) : x;
}

Tensor require_bool(std::string_view op, const Tensor& x) {
  if (x.dtype() != boolean) {
    throw Error(
        fmt::format("{}: expected bools, not {}; compare it first, as in x != 0", op, name_of(x.dtype())));
  }
  return x;
}

}  // namespace

Tensor astype(const Tensor& x, Dtype dtype) {
  const Dtype before = x.dtype();
  if (before == dtype) return x;
  return apply_linear(
      "astype", x, [=](const Tensor& t) { return emit_map(MapOp::convert, {&t, 1}, t.shape(), dtype); },
      [=](const Tensor& g, const Shape&) { return astype(g, before); });
}

Tensor operator+(const Term& a, const Term& b) { return arithmetic(MapOp::add, a, b); }
Tensor operator-(const Term& a, const Term& b) { return arithmetic(MapOp::subtract, a, b); }
Tensor operator*(const Term& a, const Term& b) { return arithmetic(MapOp::multiply, a, b); }
Tensor operator/(const Term& a, const Term& b) { return real(MapOp::divide, a, b); }
Tensor operator-(const Tensor& x) { return arithmetic(MapOp::negate, x); }
Tensor mod(const Term& a, const Term& b) { return arithmetic(MapOp::mod, a, b); }

Tensor pow(const Term& x, const Term& exponent) {
  const Dtype dtype = real_dtype(common_dtype(x, exponent));
  Tensor base = x.as(dtype);
  // These are exact, or within an ulp, and ten times as fast.
  if (exponent.is_number()) {
    const double power = exponent.number();
    if (power == 0) return ones_like(base);
    if (power == 1) return base;
    if (power == 2) return square(base);
    if (power == 3) return apply_composite("pow", base, [](const Tensor& t) { return t * t * t; });
    if (power == -1) return reciprocal(base);
    if (power == 0.5) return sqrt(base);
  }
  return apply_map(MapOp::pow, base, exponent.as(dtype));
}

Tensor square(const Tensor& x) {
  return apply_composite("square", x, [](const Tensor& t) { return t * t; });
}
Tensor sqrt(const Tensor& x) { return real(MapOp::sqrt, x); }
Tensor reciprocal(const Tensor& x) { return 1 / x; }

Tensor hypot(const Term& x, const Term& y) { return real(MapOp::hypot, x, y); }

Tensor abs(const Tensor& x) { return arithmetic(MapOp::abs, x); }
Tensor sign(const Tensor& x) { return arithmetic(MapOp::sign, stop_gradient(x)); }
Tensor floor(const Tensor& x) { return rounding(MapOp::floor, x); }
Tensor ceil(const Tensor& x) { return rounding(MapOp::ceil, x); }
Tensor round(const Tensor& x) { return rounding(MapOp::round, x); }

Tensor exp(const Tensor& x) { return real(MapOp::exp, x); }
Tensor exp2(const Tensor& x) { return real(MapOp::exp2, x); }
Tensor expm1(const Tensor& x) { return real(MapOp::expm1, x); }
Tensor log(const Tensor& x) { return real(MapOp::log, x); }
Tensor log2(const Tensor& x) { return real(MapOp::log2, x); }
Tensor log10(const Tensor& x) { return real(MapOp::log10, x); }
Tensor log1p(const Tensor& x) { return real(MapOp::log1p, x); }

Tensor logaddexp(const Term& a, const Term& b) { return real(MapOp::logaddexp, a, b); }

Tensor sin(const Tensor& x) { return real(MapOp::sin, x); }
Tensor cos(const Tensor& x) { return real(MapOp::cos, x); }
Tensor tan(const Tensor& x) { return real(MapOp::tan, x); }
Tensor asin(const Tensor& x) { return real(MapOp::asin, x); }
Tensor acos(const Tensor& x) { return real(MapOp::acos, x); }
Tensor atan(const Tensor& x) { return real(MapOp::atan, x); }
Tensor atan2(const Term& y, const Term& x) { return real(MapOp::atan2, y, x); }
Tensor sinh(const Tensor& x) { return real(MapOp::sinh, x); }
Tensor cosh(const Tensor& x) { return real(MapOp::cosh, x); }
Tensor tanh(const Tensor& x) { return real(MapOp::tanh, x); }
Tensor asinh(const Tensor& x) { return real(MapOp::asinh, x); }
Tensor acosh(const Tensor& x) { return real(MapOp::acosh, x); }
Tensor atanh(const Tensor& x) { return real(MapOp::atanh, x); }
Tensor erf(const Tensor& x) { return real(MapOp::erf, x); }
Tensor erfc(const Tensor& x) { return real(MapOp::erfc, x); }
Tensor lgamma(const Tensor& x) { return real(MapOp::lgamma, x); }

Tensor digamma(const Tensor& x) { return polygamma(0, x); }

Tensor polygamma(int order, const Tensor& x) {
  if (order < 0 || order > 20)
    throw Error(fmt::format("polygamma: the order is {}; it must be 0 to 20", order));
  return real(MapOp::polygamma, as_real(x), order);
}

Tensor relu(const Tensor& x) { return arithmetic(MapOp::relu, x); }
Tensor sigmoid(const Tensor& x) { return real(MapOp::sigmoid, x); }
Tensor softplus(const Tensor& x) { return real(MapOp::softplus, x); }

Tensor maximum(const Term& a, const Term& b) { return alike(MapOp::maximum, a, b); }
Tensor minimum(const Term& a, const Term& b) { return alike(MapOp::minimum, a, b); }

Tensor clip(const Tensor& x, const Term& low, const Term& high) {
  const Dtype dtype = std::max(common_dtype(x, low), common_dtype(x, high));
  if (!is_floating(dtype)) return minimum(maximum(x, low), high);
  return apply_map(MapOp::clip, astype(x, dtype), low.as(dtype), high.as(dtype));
}

Tensor where(const Tensor& condition, const Term& if_true, const Term& if_false) {
  const Dtype dtype = common_dtype(if_true, if_false);
  return apply_map(MapOp::where, require_bool("where", condition), if_true.as(dtype), if_false.as(dtype));
}

Tensor operator<(const Term& a, const Term& b) { return alike(MapOp::less, a, b); }
Tensor operator<=(const Term& a, const Term& b) { return alike(MapOp::less_equal, a, b); }
Tensor operator>(const Term& a, const Term& b) { return b < a; }
Tensor operator>=(const Term& a, const Term& b) { return b <= a; }
Tensor operator==(const Term& a, const Term& b) { return alike(MapOp::equal, a, b); }
Tensor operator!=(const Term& a, const Term& b) { return alike(MapOp::not_equal, a, b); }

Tensor operator&&(const Tensor& a, const Tensor& b) {
  return minimum(require_bool("&&", a), require_bool("&&", b));
}
Tensor operator||(const Tensor& a, const Tensor& b) {
  return maximum(require_bool("||", a), require_bool("||", b));
}
Tensor operator!(const Tensor& x) { return alike(MapOp::equal, require_bool("!", x), false); }

Tensor isnan(const Tensor& x) { return alike(MapOp::not_equal, x, x); }
Tensor isinf(const Tensor& x) { return abs(stop_gradient(x)) == infinity; }
Tensor isfinite(const Tensor& x) { return abs(stop_gradient(x)) < infinity; }

}  // namespace orrery
