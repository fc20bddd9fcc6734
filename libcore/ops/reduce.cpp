#include <fmt/core.h>

#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>

#include "autodiff/rule.hpp"
#include "graph/emit.hpp"
#include "ops/promotion.hpp"
#include "ops/reduction.hpp"

namespace orrery {

Reduction::Reduction(std::string_view op, const Shape& shape, const Axes& axes) : shape_(shape) {
  std::array<bool, max_rank> reduced{};
  if (!axes.listed) reduced.fill(true);
  for (const Index axis : axes.listed.value_or(Shape{})) {
    if (std::exchange(reduced[axis_of(op, axis, shape.rank())], true)) {
      throw Error(fmt::format("{}: axis {} is listed twice", op, axis));
    }
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduced[axis]) axes_.push_back(axis);
  }
}

Index Reduction::count() const {
  Index product = 1;
  for (const Index axis : axes_) product *= shape_[axis];
  return product;
}

Shape Reduction::result_shape(Dims dims) const {
  Shape shape;
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    const bool reduced = std::ranges::find(axes_, axis) != axes_.end();
    if (!reduced || dims == keep_dims) shape.push_back(reduced ? 1 : shape_[axis]);
  }
  return shape;
}

// The primitive takes adjacent axes, so each run of them is reduced in turn, innermost first.
Tensor Reduction::run(MapOp op, const Tensor& x, Dims dims) const {
  Tensor result = x;
  Shape shape = shape_;
  for (int end = axes_.rank(); end > 0;) {
    int begin = end - 1;
    while (begin > 0 && axes_[begin - 1] + 1 == axes_[begin]) --begin;
    const Shape grouped = around(shape, static_cast<int>(axes_[begin]), static_cast<int>(axes_[end - 1] + 1));
    for (int i = begin; i < end; ++i) shape[axes_[i]] = 1;
    if (grouped[1] > 1) {
      const Tensor operand = with_shape(result, grouped);
      result = emit(Reduce{op}, {&operand, 1}, begin == 0 ? result_shape(dims) : shape, x.dtype());
    }
    end = begin;
  }
  return with_shape(result, result_shape(dims));
}

Tensor Reduction::gathered(const Tensor& x) const {
  Shape order;
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    if (std::ranges::find(axes_, axis) == axes_.end()) order.push_back(axis);
  }
  return reshape(transpose(x, order.followed_by(axes_)), result_shape(Dims::drop).followed_by({count()}));
}

namespace {

Tensor as_countable(const Tensor& x) { return astype(x, std::max(x.dtype(), int64)); }

// Multiplying halves together has every derivative right, zeros included, with no division.
Tensor product_by_halves(Tensor factors) {
  Tensor odd_ones;
  while (factors.size(-1) > 1) {
    const Index half = factors.size(-1) / 2;
    if (factors.size(-1) % 2 == 1) {
      odd_ones = odd_ones.defined() ? odd_ones * slice(factors, -1, -1) : slice(factors, -1, -1);
    }
    factors = slice(factors, -1, 0, half) * slice(factors, -1, half, 2 * half);
  }
  return odd_ones.defined() ? factors * odd_ones : factors;
}

// The reductions that are not linear.
struct ReduceRule final : Rule {
  ReduceRule(std::string_view op_name, MapOp op, const Reduction& reduction, Dims dims)
      : op_name(op_name), op(op), reduction(reduction), dims(dims) {}

  std::string_view name() const override { return op_name; }
  Tensor value(TensorSpan inputs) const override { return reduction.run(op, inputs[0], dims); }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    const Tensor& x = point.inputs[0];
    if (op == MapOp::multiply) {
      const Tensor change =
          jvp(product_by_halves, reduction.gathered(x), reduction.gathered(tangents[0])).second;
      return reshape(change, point.output.shape());
    }
    const Tensor chosen = x == reshape(point.output, reduction.result_shape(keep_dims));
    return sum(where(chosen, tangents[0], 0), reduction.axes(), dims) /
           sum(astype(chosen, x.dtype()), reduction.axes(), dims);
  }

  std::string_view op_name;
  MapOp op;
  Reduction reduction;
  Dims dims;
};

Reduction nonempty_reduction(std::string_view name, const Tensor& x, const Axes& axes) {
  const Reduction reduction(name, x.shape(), axes);
  if (reduction.count() == 0) {
    throw Error(fmt::format("{}: there are no elements to choose from in {}", name, to_string(x.shape())));
  }
  return reduction;
}

Tensor extreme(std::string_view name, MapOp op, const Tensor& x, const Axes& axes, Dims dims) {
  return apply_rule(ReduceRule(name, op, nonempty_reduction(name, x, axes), dims), {&x, 1});
}

Tensor position_of_extreme(std::string_view name, Routine routine, const Tensor& x, const Axes& axes,
                           Dims dims) {
  const Reduction reduction = nonempty_reduction(name, x, axes);
  const Tensor values = as_countable(stop_gradient(x));
  const Shape& listed = reduction.axes();
  const bool adjacent = !listed.empty() && listed.back() - listed[0] + 1 == listed.rank();
  const Tensor operand = dense(adjacent ? with_shape(values, around(x.shape(), static_cast<int>(listed[0]),
                                                                    static_cast<int>(listed.back() + 1)))
                                        : with_shape(reduction.gathered(values),
                                                     {x.size() / reduction.count(), reduction.count(), 1}));
  return emit(routine, {&operand, 1}, reduction.result_shape(dims), int64);
}

Tensor logical(std::string_view name, MapOp op, const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction(name, x.shape(), axes);
  if (reduction.count() == 0)
    return full(reduction.result_shape(dims), op == MapOp::minimum ? 1 : 0, boolean);
  return reduction.run(op, astype(x, boolean), dims);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction("sum", x.shape(), axes);
  const Tensor terms = as_countable(x);
  if (reduction.count() == 0) return zeros(reduction.result_shape(dims), terms.dtype());
  return apply_linear(
      "sum", terms, [=](const Tensor& t) { return reduction.run(MapOp::add, t, dims); },
      [=](const Tensor& g, const Shape& before) {
        return broadcast_to(reshape(g, reduction.result_shape(keep_dims)), before);
      });
}

Tensor prod(const Tensor& x, const Axes& axes, Dims dims) {
  const Reduction reduction("prod", x.shape(), axes);
  const Tensor factors = as_countable(x);
  if (reduction.count() == 0) return ones(reduction.result_shape(dims), factors.dtype());
  return apply_rule(ReduceRule("prod", MapOp::multiply, reduction, dims), {&factors, 1});
}

Tensor max(const Tensor& x, const Axes& axes, Dims dims) {
  return extreme("max", MapOp::maximum, x, axes, dims);
}
Tensor min(const Tensor& x, const Axes& axes, Dims dims) {
  return extreme("min", MapOp::minimum, x, axes, dims);
}

Tensor argmax(const Tensor& x, const Axes& axes, Dims dims) {
  return position_of_extreme("argmax", Routine::argmax, x, axes, dims);
}
Tensor argmin(const Tensor& x, const Axes& axes, Dims dims) {
  return position_of_extreme("argmin", Routine::argmin, x, axes, dims);
}

Tensor any(const Tensor& x, const Axes& axes, Dims dims) {
  return logical("any", MapOp::maximum, x, axes, dims);
}
Tensor all(const Tensor& x, const Axes& axes, Dims dims) {
  return logical("all", MapOp::minimum, x, axes, dims);
}

Tensor cumsum(const Tensor& x, int axis) {
  const int along = axis_of("cumsum", axis, x.rank());
  return apply_linear(
      "cumsum", as_countable(x),
      [=](const Tensor& t) {
        const Tensor operand = dense(with_shape(t, around(t.shape(), along, along + 1)));
        return emit(Routine::cumsum, {&operand, 1}, t.shape(), t.dtype());
      },
      [=](const Tensor& g, const Shape&) { return flip(cumsum(flip(g, along), along), along); });
}

}  // namespace orrery
