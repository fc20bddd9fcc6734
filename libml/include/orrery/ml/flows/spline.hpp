#pragma once

// Monotonic rational-quadratic splines (Durkan et al. 2019, arXiv:1906.04032), one for each element.

#include <orrery/core/ops/elementwise.hpp>

namespace orrery::flows {

// The result of an invertible map, and the log of its Jacobian determinant.
struct Mapped {
  Tensor value;
  Tensor log_det;

  // Follows this map with another.
  void then(const Mapped& next) { *this = {next.value, log_det + next.log_det}; }

  void fields(auto& visit) {
    visit("value", value);
    visit("log_det", log_det);
  }
};

// Maps [-bound, bound] onto itself, and leaves everything outside alone.
struct Spline {
  // From unconstrained numbers [..., 3 bins - 1]: widths, heights, then the inner slopes. The end slopes
  // are 1. Widths and heights are first multiplied by `damping`.
  static Spline with_tails(const Tensor& raw, double bound, double damping = 1);
  // From [..., 3 bins], with the same slope at both ends, so that it is smooth on a circle. Zeros give the
  // identity.
  static Spline circular(const Tensor& raw, double bound, double damping = 1);

  // x has the knots' shape without their last axis. `log_det` is the log of each element's slope.
  Mapped forward(const Tensor& x) const;
  Mapped inverse(const Tensor& y) const;

  // [..., bins + 1], rising from -bound to bound; and the positive slope at each knot.
  Tensor xs;
  Tensor ys;
  Tensor slopes;
  double bound;
};

}  // namespace orrery::flows
