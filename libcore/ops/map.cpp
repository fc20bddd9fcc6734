#include "ops/map.hpp"

#include <orrery/core/ops.hpp>

#include "graph/emit.hpp"
#include "ops/promotion.hpp"

namespace orrery {
namespace {

Shape common_shape(MapOp op, TensorSpan operands) {
  Shape shape = operands[0].shape();
  for (const Tensor& x : operands.subspan(1)) {
    if (x.rank() > 0 && x.shape() != shape) shape = broadcast_shapes(name_of(op), shape, x.shape());
  }
  return shape;
}

struct MapRule final : Rule {
  explicit MapRule(MapOp op) : op(op) {}

  std::string_view name() const override { return name_of(op); }
  bool needs_point() const override {
    return op != MapOp::add && op != MapOp::subtract && op != MapOp::negate;
  }

  bool is_bilinear() const override { return op == MapOp::multiply; }

  Tensor value(TensorSpan inputs) const override {
    return emit_map(op, inputs, common_shape(op, inputs),
                    is_comparison(op) ? boolean : inputs.back().dtype());
  }

  Tensor tangent(const Point& point, TensorSpan tangents) const override {
    Tensor total;
    for (std::size_t i = 0; i < tangents.size(); ++i) {
      if (tangents[i].defined()) total = add_defined(total, times_slope(op, point, i, tangents[i]));
    }
    return total;
  }

  Tensors cotangents(const Point& point, const Tensor& cotangent,
                     const std::vector<bool>& wanted) const override {
    Tensors results(wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i]) results[i] = times_slope(op, point, i, cotangent);
    }
    return results;
  }

  MapOp op;
};

}  // namespace

Tensor apply_map(MapOp op, std::span<Tensor> operands) {
  if (needs_rule(operands)) {
    // As an op of its own, broadcasting sums its cotangent, and the slopes need not.
    const Shape shape = common_shape(op, operands);
    for (Tensor& x : operands) {
      if (x.body().level) x = broadcast_to(x, shape);
    }
  }
  return apply_rule(MapRule(op), operands);
}

}  // namespace orrery
