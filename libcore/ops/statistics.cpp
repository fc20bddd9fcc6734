// Reductions that are composed of simpler ones.

#include <limits>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "ops/promotion.hpp"
#include "ops/reduction.hpp"
#include "ops/scaled_root.hpp"

namespace orrery {
namespace {

// x less its largest value along the axes, so that exp cannot overflow. No result depends on the shift.
struct Shifted {
  Shifted(const Tensor& x, const Axes& axes)
      : largest(max(stop_gradient(x), axes, keep_dims)), rest(x - where(isfinite(largest), largest, 0)) {}

  Tensor largest;
  Tensor rest;
};

}  // namespace

Tensor mean(const Tensor& x, const Axes& axes, Dims dims) {
  const Index count = Reduction("mean", x.shape(), axes).count();
  return sum(as_real(x), axes, dims) / count;
}

// Two passes: the mean of squares less the squared mean would cancel.
Tensor var(const Tensor& x, const Axes& axes, Dims dims, int ddof) {
  const Index divisor = std::max<Index>(0, Reduction("var", x.shape(), axes).count() - ddof);
  return apply_composite("var", as_real(x), [=](const Tensor& t) {
    return sum(square(t - mean(t, axes, keep_dims)), axes, dims) / divisor;
  });
}

Tensor stddev(const Tensor& x, const Axes& axes, Dims dims, int ddof) {
  const Tensor variance = var(x, axes, dims, ddof);
  return scaled_root(variance, ones({}, variance.dtype()));
}

Tensor squared_norm(const Tensor& x, const Axes& axes, Dims dims) {
  return apply_composite("squared_norm", x, [=](const Tensor& t) { return sum(t * t, axes, dims); });
}

Tensor norm(const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction("norm", x.shape(), axes);
  if (reduction.count() == 0) return zeros(reduction.result_shape(dims), real_dtype(x.dtype()));
  return apply_composite("norm", as_real(x), [=](const Tensor& t) {
    const Tensor scale = safe_scale(max(abs(stop_gradient(t)), axes, keep_dims));
    return reshape(scaled_root(squared_norm(t * (1 / scale), axes, keep_dims), scale),
                   reduction.result_shape(dims));
  });
}

Tensor logsumexp(const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction("logsumexp", x.shape(), axes);
  const Shape shape = reduction.result_shape(dims);
  if (reduction.count() == 0)
    return full(shape, -std::numeric_limits<double>::infinity(), real_dtype(x.dtype()));
  return apply_composite("logsumexp", as_real(x), [=](const Tensor& t) {
    const Shifted shifted(t, axes);
    const Tensor total = sum(exp(shifted.rest), axes, keep_dims);
    return reshape(log(where(total == 0, 1, total)) + shifted.largest, shape);
  });
}

Tensor softmax(const Tensor& x, const Axes& axes) {
  if (Reduction("softmax", x.shape(), axes).count() == 0) return as_real(x);
  return apply_composite("softmax", as_real(x), [=](const Tensor& t) {
    const Tensor weights = exp(Shifted(t, axes).rest);
    return weights * (1 / sum(weights, axes, keep_dims));
  });
}

Tensor log_softmax(const Tensor& x, const Axes& axes) {
  if (Reduction("log_softmax", x.shape(), axes).count() == 0) return as_real(x);
  return apply_composite("log_softmax", as_real(x), [=](const Tensor& t) {
    const Tensor rest = Shifted(t, axes).rest;
    return rest - log(sum(exp(rest), axes, keep_dims));
  });
}

}  // namespace orrery
