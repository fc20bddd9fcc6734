// The bins are too few to fill a vector, so each is a tensor of its own, and all the work is elementwise.

#include <cmath>
#include <ranges>
#include <tuple>

#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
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

// A softmax gives the bins' shares. The ends are set exactly, since a sum would miss them by rounding.
Tensor knots(const Tensor& raw, double bound, double damping) {
  Tensors sums = unstack(raw, -1);
  for (Tensor& each : sums) each *= damping;
  Tensor largest = stop_gradient(sums[0]);
  for (const Tensor& each : sums | std::views::drop(1)) largest = maximum(largest, stop_gradient(each));
  for (std::size_t bin = 0; bin < sums.size(); ++bin) {
    const Tensor weight = exp(sums[bin] - largest);
    sums[bin] = bin == 0 ? weight : sums[bin - 1] + weight;
  }
  const auto bins = static_cast<double>(sums.size());
  const Tensor scale = 2 * bound * (1 - least * bins) / sums.back();
  Tensors edges{full(scale.shape(), -bound, raw.dtype())};
  for (std::size_t bin = 1; bin < sums.size(); ++bin)
    edges.push_back(sums[bin - 1] * scale + bound * (2 * least * static_cast<double>(bin) - 1));
  edges.push_back(full(scale.shape(), bound, raw.dtype()));
  return stack(edges, -1);
}

Tensors positive_slopes(const Tensor& raw, Index bins, double shift = 0) {
  Tensors slopes = unstack(slice(raw, -1, 2 * bins), -1);
  for (Tensor& slope : slopes) slope = least + softplus(shift == 0 ? slope : slope + shift);
  return slopes;
}

Spline make_spline(const Tensor& raw, Index bins, const Tensors& slopes, double bound, double damping) {
  return {knots(slice(raw, -1, 0, bins), bound, damping),
          knots(slice(raw, -1, bins, 2 * bins), bound, damping), stack(slopes, -1), bound};
}

// The bin that holds each element. Inside it, with t its share of the width and s its mean slope, the share
// of the height is (s t^2 + d0 t (1 - t)) / (s + (d0 + d1 - 2 s) t (1 - t)).
struct Bin {
  // `at` must lie within the bounds. A value on a knot belongs to the bin above it, except at the top.
  Bin(const Spline& spline, const Tensor& edges, const Tensor& at) {
    Tensors is_past = unstack(stop_gradient(edges), -1);
    for (Tensor& edge : is_past) edge = edge <= at;
    const auto ends = [&](const Tensor& values) {
      const Tensors at_knot = unstack(values, -1);
      std::pair found(at_knot[0], at_knot[1]);
      for (std::size_t knot = 1; knot + 1 < at_knot.size(); ++knot)
        found = {where(is_past[knot], at_knot[knot], found.first),
                 where(is_past[knot], at_knot[knot + 1], found.second)};
      return found;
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
  Tensors slopes = positive_slopes(raw, bins);
  slopes.push_back(ones(raw.shape().part(0, raw.rank() - 1), raw.dtype()));
  slopes.insert(slopes.begin(), slopes.back());
  return make_spline(raw, bins, slopes, bound, damping);
}

Spline Spline::circular(const Tensor& raw, double bound, double damping) {
  const Index bins = count_bins(raw, 0, bound);
  Tensors slopes = positive_slopes(raw, bins, std::log(std::expm1(1 - least)));
  slopes.push_back(slopes.front());
  return make_spline(raw, bins, slopes, bound, damping);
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
