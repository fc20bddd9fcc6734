#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "autodiff/rule.hpp"
#include "graph/emit.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

Shape axes_in_order(int rank) {
  Shape order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

// The transpose of slicing: g back in its places, with zeros between and around.
Tensor unslice(const Tensor& g, int axis, Index start, Index step, Index length) {
  const Index count = g.size(axis);
  if (count == 0) return zeros(g.shape().with(axis, length), g.dtype());
  if (step < 0) return unslice(flip(g, axis), axis, start + (count - 1) * step, -step, length);
  if (step == 1 || count == 1) return pad(g, axis, start, length - start - count);
  const Tensor spaced = pad(reshape(g, around(g.shape(), axis + 1, axis + 1)), 1, 0, step - 1);
  const Index span = (count - 1) * step + 1;
  return unslice(slice(reshape(spaced, g.shape().with(axis, count * step)), axis, 0, span), axis, start, 1,
                 length);
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  Shape target = shape;
  if (Index* const open = std::ranges::find(target, -1); open != target.end()) {
    *open = 1;
    require_valid_shape("reshape", target);
    if (target.elements() > 0) *open = x.size() / target.elements();
  }
  require_valid_shape("reshape", target);
  if (target.elements() != x.size()) {
    throw Error(
        fmt::format("reshape: the {} elements of {} do not fill {}; one size may be -1, to be worked out",
                    x.size(), to_string(x.shape()), to_string(shape)));
  }
  if (target == x.shape()) return x;
  return apply_linear(
      "reshape", x, [=](const Tensor& t) { return with_shape(t, target); },
      [](const Tensor& g, const Shape& before) { return reshape(g, before); });
}

Tensor flatten(const Tensor& x) { return reshape(x, {x.size()}); }

Tensor expand_dims(const Tensor& x, int axis) {
  return reshape(x, x.shape().inserted(axis_of("expand_dims", axis, x.rank() + 1), 1));
}

Tensor squeeze(const Tensor& x, int axis) {
  const int dropped = axis_of("squeeze", axis, x.rank());
  if (x.shape()[dropped] != 1) {
    throw Error(
        fmt::format("squeeze: axis {} of {} does not have size 1; use select", axis, to_string(x.shape())));
  }
  return reshape(x, x.shape().without(dropped));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  require_valid_shape("broadcast_to", shape);
  if (!broadcasts_to(x.shape(), shape)) {
    throw Error(fmt::format("broadcast_to: {} does not broadcast to {}; only axes of size 1 can grow",
                            to_string(x.shape()), to_string(shape)));
  }
  return apply_linear(
      "broadcast_to", x, [=](const Tensor& t) { return with_layout(t, t.body().layout.broadcast(shape)); },
      unbroadcast);
}

Tensor transpose(const Tensor& x) {
  Shape order = axes_in_order(x.rank());
  std::ranges::reverse(order);
  return transpose(x, order);
}

Tensor transpose(const Tensor& x, const Shape& order) {
  Shape axes = order;
  for (Index& axis : axes) axis = axis_of("transpose", axis, x.rank());
  if (!std::ranges::is_permutation(axes, axes_in_order(x.rank()))) {
    throw Error(fmt::format("transpose: {} is not an order of the axes of {}; list each once",
                            to_string(order), to_string(x.shape())));
  }
  return apply_linear(
      "transpose", x, [=](const Tensor& t) { return with_layout(t, t.body().layout.permuted(axes)); },
      [=](const Tensor& g, const Shape&) {
        Shape inverse = axes;
        for (int axis = 0; axis < axes.rank(); ++axis) inverse[axes[axis]] = axis;
        return transpose(g, inverse);
      });
}

Tensor swapaxes(const Tensor& x, int first, int second) {
  Shape order = axes_in_order(x.rank());
  std::swap(order[axis_of("swapaxes", first, x.rank())], order[axis_of("swapaxes", second, x.rank())]);
  return transpose(x, order);
}

Tensor moveaxis(const Tensor& x, int from, int to) {
  const int moved = axis_of("moveaxis", from, x.rank());
  return transpose(x,
                   axes_in_order(x.rank()).without(moved).inserted(axis_of("moveaxis", to, x.rank()), moved));
}

Tensor matrix_transpose(const Tensor& x) {
  return swapaxes(x, axis_of("matrix_transpose", -2, x.rank()), -1);
}

Tensor slice(const Tensor& x, int axis, Index start, Index stop, Index step) {
  if (step == 0) throw Error("slice: the step is 0");
  const int along = axis_of("slice", axis, x.rank());
  const Index length = x.shape()[along];
  const Index lowest = step > 0 ? 0 : -1;
  const auto bounded = [&](Index at) {
    return std::clamp(at < 0 ? at + length : at, lowest, length + lowest);
  };
  const Index first = bounded(start);
  const Index distance = step > 0 ? bounded(stop) - first : first - (stop == to_end ? -1 : bounded(stop));
  const Index count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
  if (count == length && step == 1) return x;
  return apply_linear(
      "slice", x,
      [=](const Tensor& t) { return with_layout(t, t.body().layout.sliced(along, first, count, step)); },
      [=](const Tensor& g, const Shape&) { return unslice(g, along, first, step, length); });
}

Tensor select(const Tensor& x, int axis, Index index) {
  const Index length = x.shape()[axis_of("select", axis, x.rank())];
  if (index < -length || index >= length) {
    throw Error(
        fmt::format("select: index {} is out of range for axis {} of {}", index, axis, to_string(x.shape())));
  }
  return squeeze(slice(x, axis, index, index == -1 ? to_end : index + 1), axis);
}

Tensor flip(const Tensor& x, int axis) { return slice(x, axis_of("flip", axis, x.rank()), -1, to_end, -1); }

Tensors split(const Tensor& x, Index parts, int axis) {
  const Index length = x.shape()[axis_of("split", axis, x.rank())];
  if (parts < 1 || length % parts != 0) {
    throw Error(fmt::format("split: axis {} of {} does not divide into {} equal parts; use slice", axis,
                            to_string(x.shape()), parts));
  }
  if (parts == 1) return {x};
  // Each slice's gradient has the size of its source, so halving keeps their total to n log n.
  const Index cut = length / parts * (parts / 2);
  Tensors pieces = split(slice(x, axis, 0, cut), parts / 2, axis);
  std::ranges::move(split(slice(x, axis, cut), parts - parts / 2, axis), std::back_inserter(pieces));
  return pieces;
}

Tensors unstack(const Tensor& x, int axis) {
  const Index length = x.shape()[axis_of("unstack", axis, x.rank())];
  Tensors pieces = length == 0 ? Tensors{} : split(x, length, axis);
  for (Tensor& piece : pieces) piece = squeeze(piece, axis);
  return pieces;
}

}  // namespace orrery
