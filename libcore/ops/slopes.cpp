// The derivative of every elementwise primitive.

#include <numbers>

#include <orrery/core/custom_op.hpp>
#include <orrery/core/ops.hpp>

#include "ops/map.hpp"

namespace orrery {
namespace {

// The slope of tanh. 1 - tanh^2 would round to zero past |x| = 19, or 9 in float32.
Tensor sech_squared(const Tensor& input) {
  static const Elementwise op{
      .name = "tanh's slope",
      .value =
          [](const Tensor& x) {
            const Tensor decay = exp(-2 * abs(x));
            return 4 * decay / square(1 + decay);
          },
      .slope = [](const Tensor& x, const Tensor& y) { return -2 * tanh(x) * y; },
  };
  return op(input);
}

// The slope of sigmoid. Past x = 37, y (1 - y) would round to zero even in float64.
Tensor logistic_density(const Tensor& input) {
  static const Elementwise op{
      .name = "sigmoid's slope",
      .value = [](const Tensor& x) { return sigmoid(x) * sigmoid(-x); },
      .slope = [](const Tensor& x, const Tensor& y) { return y * (1 - 2 * sigmoid(x)); },
  };
  return op(input);
}

// g is the whole slope where `wins`, and half of it at a tie.
Tensor shared_at_ties(const Tensor& wins, const Tensor& tie, const Tensor& g) {
  return where(wins, g, where(tie, 0.5 * g, 0));
}

Tensor times_unary_slope(MapOp op, const Tensor& x, const Tensor& y, const Tensor& g) {
  constexpr double erf_scale = 2 * std::numbers::inv_sqrtpi;
  switch (op) {
    case MapOp::abs: return g * sign(x);
    case MapOp::relu: return apply_map(MapOp::gate, g, y);
    case MapOp::sqrt: return g * (0.5 / y);
    case MapOp::exp: return g * y;
    case MapOp::exp2: return g * (y * std::numbers::ln2);
    case MapOp::expm1: return g * exp(x);
    case MapOp::log: return g / x;
    case MapOp::log2: return g / (x * std::numbers::ln2);
    case MapOp::log10: return g / (x * std::numbers::ln10);
    case MapOp::log1p: return g / (1 + x);
    case MapOp::sin: return g * cos(x);
    case MapOp::cos: return g * -sin(x);
    case MapOp::tan: return g * (1 + y * y);
    case MapOp::asin: return g / sqrt((1 - x) * (1 + x));
    case MapOp::acos: return g / -sqrt((1 - x) * (1 + x));
    case MapOp::atan: return g / (1 + x * x);
    case MapOp::sinh: return g * cosh(x);
    case MapOp::cosh: return g * sinh(x);
    case MapOp::tanh: return g * sech_squared(x);
    case MapOp::asinh: return g / cosh(y);
    case MapOp::acosh: return g / sinh(y);
    case MapOp::atanh: return g / ((1 - x) * (1 + x));
    case MapOp::erf: return g * (erf_scale * exp(-(x * x)));
    case MapOp::erfc: return g * (-erf_scale * exp(-(x * x)));
    case MapOp::lgamma: return g * digamma(x);
    case MapOp::sigmoid: return g * logistic_density(x);
    case MapOp::softplus: return g * sigmoid(x);
    default: return {};  // sign and the roundings are flat
  }
}

Tensor times_binary_slope(MapOp op, const Tensor& a, const Tensor& b, const Tensor& y, bool in_a,
                          const Tensor& g) {
  const Tensor& own = in_a ? a : b;
  const Tensor& other = in_a ? b : a;
  switch (op) {
    case MapOp::multiply: return g * other;
    case MapOp::divide: return in_a ? g / b : -(g / b * y);
    case MapOp::maximum: return shared_at_ties(own > other, a == b, g);
    case MapOp::minimum: return shared_at_ties(own < other, a == b, g);
    case MapOp::gate: return in_a ? apply_map(MapOp::gate, g, b) : Tensor();
    case MapOp::mod: return in_a ? g : g * round((y - a) / b);
    case MapOp::atan2: return g * ((in_a ? b : -a) / (a * a + b * b));
    case MapOp::hypot: return g * (own / where(y == 0, 1, y));
    case MapOp::logaddexp: return g * sigmoid(where(isinf(y) && a == b, 0, own - other));
    case MapOp::polygamma: return g * polygamma(b.item<int>() + 1, a);
    // The guards turn 0 * 0^-1 and 0^b log 0 into the zeros that they tend to.
    case MapOp::pow:
      return g * (in_a ? b * pow(a, where(a == 0 && b == 0, 1, b - 1)) : y * log(where(a == 0, 1, a)));
    default: return {};
  }
}

}  // namespace

Tensor times_slope(MapOp op, const Point& point, std::size_t i, const Tensor& g) {
  if (op == MapOp::add || (op == MapOp::subtract && i == 0)) return g;
  if (op == MapOp::subtract || op == MapOp::negate) return -g;
  const TensorSpan x = point.inputs;
  if (op == MapOp::where) return i == 1 ? where(x[0], g, 0) : where(x[0], 0, g);
  if (op == MapOp::clip) {
    const Tensor is_low = x[0] < x[1];
    const Tensor is_high = x[0] > x[2] || x[1] > x[2];
    return i == 0 ? where(is_low || is_high, 0, g) : where(i == 1 ? is_low && !is_high : is_high, g, 0);
  }
  return arity(op) == 1 ? times_unary_slope(op, x[0], point.output, g)
                        : times_binary_slope(op, x[0], x[1], point.output, i == 0, g);
}

}  // namespace orrery
