#include <cmath>
#include <tuple>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/flows/spline.hpp>

namespace orrery::flows {
namespace {

// Of a bin's share of the range, and of a slope.
constexpr double least = 1e-3;

Index count_bins(const Tensor& raw, Index missing_slopes, double bound) {
  const Index numbers = raw.size(-1) + missing_slopes;
  if (numbers % 3 != 0 || numbers < 3 || numbers > 3 * 500 || std::isnan(bound) || bound <= 0) {
    throw Error(fmt::format(
        "Spline: the last axis of {} must be 3 bins - {}, for 1 to 500 bins, and the bound {} positive",
        to_string(raw.shape()), missing_slopes, bound));
  }
  return numbers / 3;
}

// The ends are set exactly, since a sum would miss them by rounding.
Tensor knots(const Tensor& raw, double bound) {
  const Index bins = raw.size(-1);
  const Tensor shares = least + (1 - least * static_cast<double>(bins)) * softmax(raw);
  const Tensor sums_before = triu(ones({bins, bins + 1}, raw.dtype()), 1);
  return where(arange(bins + 1) == bins, bound, matmul(shares, 2 * bound * sums_before) - bound);
}

Spline make_spline(const Tensor& raw, Index bins, const Tensor& slopes, double bound, double damping) {
  return {knots(damping * slice(raw, -1, 0, bins), bound),
          knots(damping * slice(raw, -1, bins, 2 * bins), bound), slopes, bound};
}

// The bin that holds each element. Inside it, with t its share of the width and s its mean slope, the share
// of the height is (s t^2 + d0 t (1 - t)) / (s + (d0 + d1 - 2 s) t (1 - t)).
struct Bin {
  // `at` must lie within the bounds. A value on a knot belongs to the bin above it, except at the top.
  Bin(const Spline& spline, const Tensor& edges, const Tensor& at) {
    const Tensor index = searchsorted(slice(edges, -1, 1, -1), expand_dims(at, -1), Side::right) + arange(2);
    const auto ends = [&](const Tensor& values) {
      const Tensor both = gather(values, index, -1);
      return std::pair(select(both, -1, 0), select(both, -1, 1));
    };
    Tensor right;
    Tensor top;
    std::tie(left, right) = ends(spline.xs);
    std::tie(bottom, top) = ends(spline.ys);
    std::tie(d0, d1) = ends(spline.slopes);
    width = right - left;
    height = top - bottom;
    s = height / width;
  }

  Tensor denominator(const Tensor& t) const { return s + (d0 + d1 - 2 * s) * (t * (1 - t)); }

  Tensor log_slope(const Tensor& t) const {
    return log((d1 * t * t + 2 * s * (t * (1 - t)) + d0 * square(1 - t)) * square(s / denominator(t)));
  }

  Tensor left, width, bottom, height, s, d0, d1;
};

Mapped with_tails_of(const Tensor& input, double bound, const Tensor& value, const Tensor& log_det) {
  const Tensor outside = abs(input) > bound;
  return {where(outside, input, value), where(outside, 0, log_det)};
}

}  // namespace

Spline Spline::with_tails(const Tensor& raw, double bound, double damping) {
  const Index bins = count_bins(raw, 1, bound);
  return make_spline(raw, bins, pad(least + softplus(slice(raw, -1, 2 * bins)), -1, 1, 1, 1), bound, damping);
}

Spline Spline::circular(const Tensor& raw, double bound, double damping) {
  const Index bins = count_bins(raw, 0, bound);
  const Tensor slopes = least + softplus(slice(raw, -1, 2 * bins) + std::log(std::expm1(1 - least)));
  return make_spline(raw, bins, concatenate({slopes, slice(slopes, -1, 0, 1)}, -1), bound, damping);
}

Mapped Spline::forward(const Tensor& x) const {
  const Tensor inside = clip(x, -bound, bound);
  const Bin bin(*this, xs, inside);
  const Tensor t = (inside - bin.left) / bin.width;
  const Tensor share = (bin.s * t * t + bin.d0 * (t * (1 - t))) / bin.denominator(t);
  return with_tails_of(x, bound, bin.bottom + bin.height * share, bin.log_slope(t));
}

// The usual quadratic formula cancels, and in float32 its discriminant can turn negative. This radicand is a
// sum of squares, and of the root's two forms it takes the one that only adds.
Mapped Spline::inverse(const Tensor& y) const {
  const Tensor inside = clip(y, -bound, bound);
  const Bin bin(*this, ys, inside);
  const Tensor z = (inside - bin.bottom) / bin.height;
  const Tensor b = bin.d0 * (1 - z) - bin.d1 * z;
  const Tensor r = sqrt(b * b + 4 * bin.s * bin.s * (z * (1 - z)));
  const Tensor from_left = b >= 0;
  const Tensor done = where(from_left, 2 * bin.s * z, r - b);
  const Tensor t = done / (done + where(from_left, b + r, 2 * bin.s * (1 - z)));
  return with_tails_of(y, bound, bin.left + bin.width * t, -bin.log_slope(t));
}

}  // namespace orrery::flows
