#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/rows.hpp>

#include "autodiff/rule.hpp"
#include "graph/emit.hpp"
#include "graph/trace.hpp"

namespace orrery {
namespace {

// Replays a graph of one row with a new first axis on every buffer that depends on the row.
class RowReplay {
 public:
  RowReplay(const Graph& graph, const Tensors& inputs) : graph_(graph), rows_(inputs[0].size(0)) {
    for (const Node& node : graph.nodes) {
      const auto* constant = std::get_if<Constant>(&node.primitive);
      const auto* input = std::get_if<Input>(&node.primitive);
      buffers_.push_back(constant != nullptr ? constant->value
                         : input != nullptr  ? dense(inputs[input->index])
                                             : replay(node));
    }
  }

  // Only nodes that depend on an input are recorded, so all but the constants differ by row.
  bool varies(const Operand& operand) const { return !graph_.nodes[operand.node].is<Constant>(); }

  Tensor for_all_rows(const Operand& operand) const {
    const Tensor& buffer = buffers_[operand.node];
    const Layout& view = operand.layout;
    const Index row_stride = varies(operand) ? graph_.nodes[operand.node].size() : 0;
    return with_layout(buffer, {view.shape.inserted(0, rows_), view.strides.inserted(0, row_stride),
                                view.offset + buffer.body().layout.offset});
  }

 private:
  Tensor replay(const Node& node) const {
    if (node.is<Uniform>() || node.is<Opaque>()) {
      throw Error(
          fmt::format("for_each_row: {} cannot take an input that differs by row", name_of(node.primitive)));
    }
    // Rows that share their weights make one product.
    const bool shares_weights =
        node.is<Matmul>() && !varies(node.operands[1]) && node.operands[1].layout.shape[0] == 1;
    Tensors operands;
    for (const Operand& operand : node.operands) {
      const Shape& shape = operand.layout.shape;
      const Tensor x = for_all_rows(operand);
      if (node.is<Map>()) {
        operands.push_back(x);
      } else if (shares_weights) {
        operands.push_back(varies(operand) ? with_shape(x, shape.with(1, rows_ * shape[1]))
                                           : with_layout(x, operand.layout));
      } else {
        const Tensor merged = with_shape(x, shape.with(0, rows_ * shape[0]));
        operands.push_back(node.is<Routine>() ? dense(merged) : merged);
      }
    }
    return emit(node.primitive, operands, node.shape.inserted(0, rows_), node.dtype);
  }

  const Graph& graph_;
  Index rows_;
  Tensors buffers_;
};

}  // namespace

Tensors for_each_row(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs) {
  if (inputs.empty()) throw Error("for_each_row: there are no inputs to take rows from");
  Graph graph;
  {
    Recording recording;
    Tensors traced;
    for (const Tensor& x : inputs) {
      if (x.rank() == 0 || x.size(0) != inputs[0].size(0)) {
        throw Error(fmt::format("for_each_row: the inputs {} and {} must lead with the same axis of rows",
                                to_string(inputs[0].shape()), to_string(x.shape())));
      }
      if (x.body().level)
        throw Error("for_each_row: it cannot be differentiated; take the derivative inside it");
      traced.push_back(recording->input(static_cast<int>(traced.size()), x.shape().with(0, 1), x.dtype()));
    }
    graph = recording.finish(function(traced));
  }
  const RowReplay replay(graph, inputs);
  Tensors outputs;
  for (const Operand& output : graph.outputs) outputs.push_back(replay.for_all_rows(output));
  return outputs;
}

Tensor require_rows(const Tensor& x, const Tensor& holds, const std::string& cause) {
  if (x.rank() == 0 || holds.dtype() != boolean || holds.shape() != Shape{x.size(0)}) {
    throw Error(fmt::format("require_rows: a tensor of shape {} needs one bool a row, not {}{}",
                            to_string(x.shape()), name_of(holds.dtype()), to_string(holds.shape())));
  }
  struct RequireRule final : Rule {
    explicit RequireRule(std::string cause) : cause(std::move(cause)) {}

    std::string_view name() const override { return "require_rows"; }
    bool needs_point() const override { return false; }
    Tensor value(TensorSpan inputs) const override {
      const Tensor& values = inputs[0];
      const Tensor rows = with_shape(values, {values.size(0), values.shape().elements(1)});
      return emit(Require{cause}, std::array{rows, inputs[1]}, values.shape(), values.dtype());
    }
    Tensor tangent(const Point& /*point*/, TensorSpan tangents) const override { return tangents[0]; }
    Tensors cotangents(const Point& /*point*/, const Tensor& cotangent,
                       const std::vector<bool>& /*wanted*/) const override {
      return {cotangent, {}};
    }

    std::string cause;
  };
  return apply_rule(RequireRule(cause), std::array{x, holds});
}

}  // namespace orrery
