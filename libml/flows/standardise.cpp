#include "flows/standardise.hpp"

#include <cmath>
#include <limits>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::flows {
namespace {

Support checked(Support support) {
  if (!std::isfinite(support.centre + support.half_width) || support.half_width <= 0) {
    throw InputError(
        fmt::format("a flow's parameter has the centre {} and the half-width {}; they must be finite, and "
                    "the width positive",
                    support.centre, support.half_width));
  }
  return support;
}

// One vector for each property of the supports.
struct Columns {
  Columns(const std::vector<Support>& supports, Dtype dtype) {
    std::vector<double> centres;
    std::vector<double> half_widths;
    std::vector<bool> bounds;
    std::vector<bool> angles;
    for (const Support& support : supports) {
      centres.push_back(support.centre);
      half_widths.push_back(support.half_width);
      bounds.push_back(support.kind == Support::Kind::bounded);
      angles.push_back(support.kind == Support::Kind::periodic);
    }
    centre = astype(tensor(centres), dtype);
    half_width = astype(tensor(half_widths), dtype);
    is_bounded = tensor(bounds);
    is_angle = tensor(angles);
    for (const bool wanted : {false, true}) {
      for (Index i = 0; i < std::ssize(angles); ++i) {
        if (angles[i] == wanted) order.push_back(i);
      }
    }
  }

  // The log slope of u -> centre + half_width tanh(u), or of the plain scaling, summed over a row.
  Tensor log_det(const Tensor& u) const {
    return sum(where(is_bounded, std::log(4.0) - softplus(2 * u) - softplus(-2 * u), 0), 1) +
           sum(log(half_width));
  }

  Tensor centre, half_width, is_bounded, is_angle;
  std::vector<Index> order;
};

}  // namespace

Support Support::real(double mean, double deviation) { return checked({Kind::real, mean, deviation}); }
Support Support::bounded(double low, double high) {
  return checked({Kind::bounded, (low + high) / 2, (high - low) / 2});
}
Support Support::periodic(double low, double high) {
  return checked({Kind::periodic, (low + high) / 2, (high - low) / 2});
}

Mapped standardise(const std::vector<Support>& supports, const Tensor& x) {
  const Columns columns(supports, x.dtype());
  const Tensor scaled = (x - columns.centre) / columns.half_width;
  // A value on a bound, or put a hair beyond it by rounding, counts as just inside.
  const double epsilon =
      x.dtype() == float32 ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  const Tensor margin = 2 * epsilon * (1 + abs(columns.centre) / columns.half_width);
  const Tensor outside = any(columns.is_bounded && abs(scaled) > 1 + margin, 1);
  const Tensor u = where(columns.is_bounded, atanh(clip(scaled, epsilon - 1, 1 - epsilon)),
                         where(columns.is_angle, wrapped(scaled), scaled));
  return {take(u, tensor(columns.order), 1),
          where(outside, -std::numeric_limits<double>::infinity(), -columns.log_det(u))};
}

Mapped unstandardise(const std::vector<Support>& supports, const Tensor& standardised) {
  const Columns columns(supports, standardised.dtype());
  std::vector<Index> back(supports.size());
  for (Index i = 0; i < std::ssize(back); ++i) back[columns.order[i]] = i;
  const Tensor u = take(standardised, tensor(back), 1);
  return {columns.centre + columns.half_width * where(columns.is_bounded, tanh(u), u), columns.log_det(u)};
}

}  // namespace orrery::flows
