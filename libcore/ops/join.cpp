#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "autodiff/rule.hpp"
#include "graph/emit.hpp"

namespace orrery {
namespace {

struct ConcatenateRule final : Rule {
  ConcatenateRule(const Shape& shape, Dtype dtype, int axis, std::vector<Index> lengths)
      : shape(shape), dtype(dtype), axis(axis), lengths(std::move(lengths)) {}

  std::string_view name() const override { return "concatenate"; }
  bool needs_point() const override { return false; }

  Tensor value(TensorSpan inputs) const override {
    Tensors matrices;
    matrices.reserve(inputs.size());
    for (const Tensor& x : inputs) {
      matrices.push_back(with_shape(x, {shape.elements(0, axis), x.shape().elements(axis)}));
    }
    return emit(Concatenate{}, matrices, shape, dtype);
  }

  Tensor tangent(const Point& /*point*/, TensorSpan tangents) const override {
    Tensors pieces(tangents.begin(), tangents.end());
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (!pieces[i].defined()) pieces[i] = zeros(shape.with(axis, lengths[i]), dtype);
    }
    return concatenate(pieces, axis);
  }

  Tensors cotangents(const Point& /*point*/, const Tensor& cotangent,
                     const std::vector<bool>& wanted) const override {
    Tensors results(wanted.size());
    Index start = 0;
    for (std::size_t i = 0; i < wanted.size(); start += lengths[i++]) {
      if (wanted[i]) results[i] = slice(cotangent, axis, start, start + lengths[i]);
    }
    return results;
  }

  Shape shape;
  Dtype dtype;
  int axis;
  std::vector<Index> lengths;
};

}  // namespace

Tensor contiguous(const Tensor& x) {
  return apply_linear("contiguous", x, dense, [](const Tensor& g, const Shape&) { return g; });
}

Tensor concatenate(const Tensors& pieces, int axis) {
  if (pieces.empty()) throw Error("concatenate: there are no tensors to join");
  const int along = axis_of("concatenate", axis, pieces[0].rank());
  const Shape others = pieces[0].shape().with(along, 0);
  Dtype dtype = boolean;
  for (const Tensor& x : pieces) {
    if (x.rank() != others.rank() || x.shape().with(along, 0) != others) {
      throw Error(fmt::format("concatenate: the shapes {} and {} differ; only axis {} may",
                              to_string(pieces[0].shape()), to_string(x.shape()), axis));
    }
    dtype = std::max(dtype, x.dtype());
  }
  Tensors filled;
  std::vector<Index> lengths;
  filled.reserve(pieces.size());
  lengths.reserve(pieces.size());
  Shape shape = others;
  for (const Tensor& x : pieces) {
    if (x.shape()[along] == 0) continue;
    filled.push_back(astype(x, dtype));
    lengths.push_back(x.shape()[along]);
    shape[along] += lengths.back();
  }
  if (filled.size() < 2) return filled.empty() ? zeros(shape, dtype) : filled[0];
  return apply_rule(ConcatenateRule(shape, dtype, along, std::move(lengths)), filled);
}

Tensor stack(const Tensors& pieces, int axis) {
  if (pieces.empty()) throw Error("stack: there are no tensors to join");
  const int along = axis_of("stack", axis, pieces[0].rank() + 1);
  Tensors expanded;
  expanded.reserve(pieces.size());
  for (const Tensor& x : pieces) {
    if (x.shape() != pieces[0].shape()) {
      throw Error(fmt::format("stack: the shapes {} and {} differ; use broadcast_to, or concatenate",
                              to_string(pieces[0].shape()), to_string(x.shape())));
    }
    expanded.push_back(expand_dims(x, along));
  }
  return concatenate(expanded, along);
}

Tensor pad(const Tensor& x, int axis, Index before, Index after, double value) {
  if (before < 0 || after < 0) {
    throw Error(fmt::format("pad: the widths are {} and {}; to remove elements, use slice", before, after));
  }
  const int along = axis_of("pad", axis, x.rank());
  const Tensor filler = full({}, value, x.dtype());
  const auto margin = [&](Index width) { return broadcast_to(filler, x.shape().with(along, width)); };
  return concatenate({margin(before), x, margin(after)}, along);
}

Tensor roll(const Tensor& x, Index shift, int axis) {
  const Index length = x.shape()[axis_of("roll", axis, x.rank())];
  if (length == 0) return x;
  const Index cut = (length - shift % length) % length;
  return apply_linear(
      "roll", x,
      [=](const Tensor& t) { return concatenate({slice(t, axis, cut), slice(t, axis, 0, cut)}, axis); },
      [=](const Tensor& g, const Shape&) { return roll(g, cut, axis); });
}

}  // namespace orrery
