// Reductions that are composed of simpler ones. Those with a rule of their own reuse their result in it,
// which saves working it out again.

#include <limits>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/custom_op.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "ops/promotion.hpp"
#include "ops/reduction.hpp"

namespace orrery {
namespace {

Tensor unless_zero(const Tensor& x) { return where(x == 0, 1, x); }

// x less its largest value along the axes, so that exp cannot overflow.
Tensor shifted(const Tensor& x, const Axes& axes) { return x - max(x, axes, keep_dims); }

// `value(x)`, with the rule `tangent(x, y, dx)`.
template <class Value, class Tangent>
Tensor with_rule(const char* name, const Tensor& input, Value value, Tangent tangent) {
  const Tensor x = as_real(input);
  if (!needs_rule({&x, 1})) return apply_composite(name, x, value);
  return CustomOp{
      .name = name,
      .value = [=](const Tensors& all) { return value(all[0]); },
      .tangent = [=](const Tensors& all, const Tensor& y,
                     const Tensors& dx) { return tangent(all[0], y, dx[0]); },
  }({x});
}

}  // namespace

Tensor mean(const Tensor& x, const Axes& axes, Dims dims) {
  const Index count = Reduction("mean", x.shape(), axes).count();
  return sum(as_real(x), axes, dims) / count;
}

// Two passes: the mean of squares less the squared mean would cancel.
Tensor var(const Tensor& x, const Axes& axes, Dims dims, int ddof) {
  const Index divisor = std::max<Index>(0, Reduction("var", x.shape(), axes).count() - ddof);
  const auto deviations = [=](const Tensor& t) { return t - mean(t, axes, keep_dims); };
  return with_rule(
      "var", x, [=](const Tensor& t) { return sum(square(deviations(t)), axes, dims) / divisor; },
      // The deviations sum to zero, so the change in the mean drops out.
      [=](const Tensor& t, const Tensor&, const Tensor& dt) {
        return 2 * sum(deviations(t) * dt, axes, dims) / divisor;
      });
}

Tensor stddev(const Tensor& x, const Axes& axes, Dims dims, int ddof) {
  return with_rule(
      "stddev", var(x, axes, dims, ddof), [](const Tensor& variance) { return sqrt(variance); },
      [](const Tensor&, const Tensor& y, const Tensor& change) { return 0.5 * change / unless_zero(y); });
}

Tensor squared_norm(const Tensor& x, const Axes& axes, Dims dims) {
  return apply_composite("squared_norm", x, [=](const Tensor& t) { return sum(t * t, axes, dims); });
}

Tensor norm(const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction("norm", x.shape(), axes);
  if (reduction.count() == 0) return zeros(reduction.result_shape(dims), real_dtype(x.dtype()));
  const auto value = [=](const Tensor& t) {
    // The square of any float32 fits in a float64.
    if (t.dtype() == float32) return astype(sqrt(squared_norm(astype(t, float64), axes, dims)), float32);
    // The scale's reciprocal must be a normal number.
    const Tensor scale = clip(max(abs(t), axes, keep_dims), 1e-300, 1e300);
    return reshape(scale, reduction.result_shape(dims)) * sqrt(squared_norm(t * (1 / scale), axes, dims));
  };
  return with_rule("norm", x, value, [=](const Tensor& t, const Tensor& y, const Tensor& dt) {
    return sum(t / reshape(unless_zero(y), reduction.result_shape(keep_dims)) * dt, axes, dims);
  });
}

Tensor logsumexp(const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction("logsumexp", x.shape(), axes);
  const Shape shape = reduction.result_shape(dims);
  if (reduction.count() == 0)
    return full(shape, -std::numeric_limits<double>::infinity(), real_dtype(x.dtype()));
  return apply_composite("logsumexp", as_real(x), [=](const Tensor& t) {
    const Tensor largest = max(stop_gradient(t), axes, keep_dims);
    const Tensor total = sum(exp(t - where(isfinite(largest), largest, 0)), axes, keep_dims);
    return reshape(log(unless_zero(total)) + largest, shape);
  });
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  if (Reduction("softmax", x.shape(), axes).count() == 0) return as_real(x);
  const auto value = [=](const Tensor& t) {
    const Tensor weights = exp(shifted(t, axes));
    return weights * (1 / sum(weights, axes, keep_dims));
  };
  return with_rule("softmax", x, value, [=](const Tensor&, const Tensor& y, const Tensor& dt) {
    const Tensor weighted = y * dt;
    return weighted - y * sum(weighted, axes, keep_dims);
  });
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  if (Reduction("log_softmax", x.shape(), axes).count() == 0) return as_real(x);
  const auto value = [=](const Tensor& t) {
    const Tensor rest = shifted(t, axes);
    return rest - log(sum(exp(rest), axes, keep_dims));
  };
  return with_rule("log_softmax", x, value, [=](const Tensor&, const Tensor& y, const Tensor& dt) {
    return dt - sum(exp(y) * dt, axes, keep_dims);
  });
}

}  // namespace orrery
