#pragma once

// Square roots of sums of squares that neither overflow nor underflow: divide by `safe_scale` before
// squaring.

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

namespace orrery {

// The largest magnitude, kept where its reciprocal is a normal number. The root does not depend on it.
inline Tensor safe_scale(const Tensor& largest) {
  const double limit = largest.dtype() == float32 ? 1e30 : 1e300;
  return minimum(maximum(stop_gradient(largest), 1 / limit), limit);
}

// With slope 0 at 0.
inline Tensor scaled_root(const Tensor& squares, const Tensor& scale) {
  const Tensor is_zero = squares == 0;
  return where(is_zero, 0, scale * sqrt(where(is_zero, 1, squares)));
}

}  // namespace orrery
