#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/composite.hpp"
#include "graph/emit.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

Tensor as_indices(std::string_view op, const Tensor& indices) {
  if (indices.dtype() != int32 && indices.dtype() != int64) {
    throw Error(fmt::format("{}: the indices are {}, not integers; convert them with astype", op,
                            name_of(indices.dtype())));
  }
  return astype(indices, int64);
}

// `indices` is [outer, count, inner], and picks along the middle axis of something grouped as [outer, length,
// inner]. The two functions are each other's transposes, and give results of `shape`.
Tensor scatter(const Tensor& x, const Tensor& indices, Index length, const Shape& shape);

void require_somewhere_to_point(const Tensor& indices, Index length) {
  if (length == 0 && indices.size() > 0) throw Error("every index is out of range for an axis of size 0");
}

Tensor pick(const Tensor& x, const Tensor& indices, Index length, const Shape& shape) {
  require_somewhere_to_point(indices, length);
  return apply_linear(
      "gather", x,
      [=](const Tensor& t) {
        return emit(Gather{}, std::array{with_shape(t, indices.shape().with(1, length)), indices}, shape,
                    t.dtype());
      },
      [=](const Tensor& g, const Shape& before) { return scatter(g, indices, length, before); });
}

Tensor scatter(const Tensor& x, const Tensor& indices, Index length, const Shape& shape) {
  require_somewhere_to_point(indices, length);
  if (indices.size() == 0) return zeros(shape, x.dtype());
  return apply_linear(
      "scatter_add", x,
      [=](const Tensor& t) {
        return emit(ScatterAdd{length}, std::array{with_shape(t, indices.shape()), indices}, shape,
                    t.dtype());
      },
      [=](const Tensor& g, const Shape& before) { return pick(g, indices, length, before); });
}

// The shape of x and the indices together, with the indices' size along the axis.
Shape joint_shape(std::string_view op, const Tensor& x, const Tensor& indices, int axis) {
  if (indices.rank() != x.rank()) {
    throw Error(fmt::format("{}: the indices {} need as many axes as the tensor {}; use expand_dims, or take",
                            op, to_string(indices.shape()), to_string(x.shape())));
  }
  return broadcast_shapes(op, x.shape().with(axis, 1), indices.shape());
}

Tensor grouped_indices(std::string_view op, const Tensor& indices, const Shape& shape, int axis) {
  return reshape(broadcast_to(as_indices(op, indices), shape), around(shape, axis, axis + 1));
}

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, int axis) {
  const int along = axis_of("take", axis, x.rank());
  const Shape groups = around(x.shape(), along, along + 1);
  const Tensor column = reshape(as_indices("take", indices), {indices.size(), 1});
  return pick(x, broadcast_to(column, groups.with(1, indices.size())), groups[1],
              x.shape().part(0, along).followed_by(indices.shape()).followed_by(x.shape().part(along + 1)));
}

Tensor take(const Tensor& x, std::initializer_list<Index> indices, int axis) {
  return take(x, tensor(indices), axis);
}

Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  const int along = axis_of("gather", axis, x.rank());
  const Shape shape = joint_shape("gather", x, indices, along);
  const Index length = x.shape()[along];
  return pick(broadcast_to(x, shape.with(along, length)), grouped_indices("gather", indices, shape, along),
              length, shape);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis) {
  const int along = axis_of("scatter_add", axis, x.rank());
  const Shape shape = joint_shape("scatter_add", x, indices, along);
  const Index length = x.shape()[along];
  if (shape.with(along, length) != x.shape() || !broadcasts_to(updates.shape(), shape)) {
    throw Error(fmt::format(
        "scatter_add: the indices {} and updates {} must broadcast to the tensor's {}, except on axis {}",
        to_string(indices.shape()), to_string(updates.shape()), to_string(x.shape()), axis));
  }
  const Tensor terms = broadcast_to(astype(updates, std::max({x.dtype(), updates.dtype(), int32})), shape);
  return x + scatter(terms, grouped_indices("scatter_add", indices, shape, along), length, x.shape());
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side) {
  const int batch_axes = axis_of("searchsorted", -1, sorted.rank());
  if (batch_axes > 0 && (values.rank() != sorted.rank() ||
                         values.shape().part(0, batch_axes) != sorted.shape().part(0, batch_axes))) {
    throw Error(fmt::format("searchsorted: the shapes {} and {} may differ only in the last axis",
                            to_string(sorted.shape()), to_string(values.shape())));
  }
  if (sorted.size() == 0 || values.size() == 0) return zeros(values.shape(), int64);
  const Dtype dtype = std::max({sorted.dtype(), values.dtype(), int64});
  const Index length = sorted.size(-1);
  // A lone sorted vector is repeated for every value, so that the values can be shared out among the threads.
  const Index items = batch_axes > 0 ? sorted.size() / length : values.size();
  Tensor edges = reshape(astype(stop_gradient(sorted), dtype), {-1, 1, length});
  // Only each item has to be dense.
  if (!edges.body().layout.part(2).is_dense()) edges = dense(edges);
  const Tensor queries = dense(reshape(astype(stop_gradient(values), dtype), {items, 1, -1}));
  return emit(side == Side::left ? Routine::search_left : Routine::search_right,
              std::array{broadcast_to(edges, {items, 1, length}), queries}, values.shape(), int64);
}

Tensor one_hot(const Tensor& indices, Index classes, Dtype dtype) {
  const Tensor rows = expand_dims(as_indices("one_hot", indices), -1);
  return apply_composite("one_hot",
                         {broadcast_to(rows, rows.shape().with(indices.rank(), classes)), arange(classes)},
                         [=](const Tensors& x) { return astype(x[0] == x[1], dtype); });
}

}  // namespace orrery
