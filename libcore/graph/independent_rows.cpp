// Proves from a trace that no row of a batch reaches another row's result.
//
// Each buffer that depends on the batch has a row stride s: its element e depends only on row (e / s) % rows.
// The stride is followed through every view and primitive, and the proof fails where one would be lost.

#include "graph/independent_rows.hpp"

#include <fmt/core.h>

#include <orrery/core/rowwise.hpp>

#include "graph/overloaded.hpp"
#include "graph/trace.hpp"

namespace orrery {
namespace {

constexpr Index unrelated = 0;
constexpr Index mixed = -1;

[[noreturn]] void refuse(std::string_view where) {
  throw Error(
      fmt::format("row-wise derivative: the rows of the batch interact, at {}; each row's result may use "
                  "only that row. Pass what "
                  "they share as another argument, or use jacobian",
                  where));
}

class RowProof {
 public:
  RowProof(const Graph& graph, Index rows) : rows_(rows) {
    for (const Node& node : graph.nodes)
      strides_.push_back(node.is<Input>() ? node.size() / rows : follow(node));
  }

  // The row stride in the view's own row-major order.
  Index stride_in(const Operand& operand) const {
    const Index stride = strides_[operand.node];
    if (stride == unrelated || operand.layout.shape.elements() == 0) return unrelated;
    const Index period = stride * rows_;
    const Layout view = operand.layout.collapsed();
    Index found = mixed;
    // How far within a row's own stretch the other axes reach.
    Index lowest = view.offset % period;
    Index highest = lowest;
    for (int axis = 0; axis < view.shape.rank(); ++axis) {
      const Index step = view.strides[axis];
      if (step % period == 0) continue;
      if (found == mixed && step > 0 && stride % step == 0 && step * view.shape[axis] % period == 0) {
        found = stride / step * view.shape.elements(axis + 1);
        highest += stride - step;
      } else {
        (step > 0 ? highest : lowest) += step * (view.shape[axis] - 1);
      }
    }
    return lowest >= 0 && highest < stride ? found : mixed;
  }

 private:
  Index follow(const Node& node) const {
    Index result = unrelated;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const Index before = stride_in(node.operands[i]);
      if (before == unrelated) continue;
      const Index after = before == mixed ? mixed : through(node, i, before);
      if (after == mixed || (result != unrelated && after != result)) refuse(name_of(node.primitive));
      result = after;
    }
    return result;
  }

  Index through(const Node& node, std::size_t operand, Index stride) const {
    const Shape& shape = node.operands[operand].layout.shape;
    // The operand is `items` items, each of which makes one equal part of the result.
    const auto by_item = [&](Index items) {
      const Index item_size = shape.elements() / items;
      return stride % item_size == 0 ? stride / item_size * (node.size() / items) : mixed;
    };
    // As that, or else the last axis passes through unchanged and holds the rows.
    const auto by_item_or_column = [&] {
      return shape.back() % (stride * rows_) == 0 ? stride : by_item(shape[0]);
    };
    const auto is_whole_periods = [&](const Operand& piece) {
      return piece.layout.shape[1] % (stride * rows_) == 0;
    };
    return std::visit(
        Overloaded{
            [&](const Map&) { return stride; },
            [&](const Matmul&) { return operand == 0 ? by_item(shape[0] * shape[1]) : by_item_or_column(); },
            [&](const Concatenate&) {
              return std::ranges::all_of(node.operands, is_whole_periods) ? stride : by_item(shape[0]);
            },
            [&](const Gather&) { return operand == 1 ? stride : by_item_or_column(); },
            [&](Routine routine) {
              return operand == 1 || routine <= Routine::argmin ? by_item_or_column() : by_item(shape[0]);
            },
            [&](const Opaque& opaque) { return opaque.kernel->independent_rows ? by_item(shape[0]) : mixed; },
            [&](const Require&) { return by_item(shape[0]); },
            [](const Uniform&) { return mixed; },
            [&](const auto&) { return by_item_or_column(); },
        },
        node.primitive);
  }

  Index rows_;
  std::vector<Index> strides_;
};

}  // namespace

std::vector<Index> row_strides(const std::function<Tensors(const Tensors&, Tensors& inner)>& function,
                               const Tensors& inputs) {
  detail::require_differentiable(inputs);
  const Index rows = inputs[0].rank() > 0 ? inputs[0].size(0) : -1;
  const auto require_rows = [&](std::string_view what, const Tensor& x) {
    if (x.rank() == 0 || x.size(0) != rows) {
      throw Error(fmt::format(
          "row-wise derivative: {} has the shape {}; every tensor must lead with the batch axis, as in {}",
          what, to_string(x.shape()), rows < 0 ? "[rows, ...]" : to_string(inputs[0].shape())));
    }
  };
  Recording recording;
  Tensors traced;
  for (const Tensor& x : inputs) {
    require_rows("an argument", x);
    traced.push_back(recording->input(static_cast<int>(traced.size()), x.shape(), x.dtype()));
  }
  Tensors inner;
  Tensors outputs = function(traced, inner);
  for (const Tensor& y : outputs) require_rows("a result", y);
  std::vector<Index> strides;
  if (rows < 2) {
    for (const Tensor& x : inner) strides.push_back(x.size());
    return strides;
  }
  const std::size_t results = outputs.size();
  outputs.insert(outputs.end(), inner.begin(), inner.end());
  const Graph graph = recording.finish(stop_gradient(outputs));
  const RowProof proof(graph, rows);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Index stride = proof.stride_in(graph.outputs[i]);
    if (i >= results) {
      strides.push_back(stride);
    } else if (stride != unrelated && stride != outputs[i].shape().elements(1)) {
      refuse("the result's layout");
    }
  }
  return strides;
}

void detail::require_independent_rows(const std::function<Tensors(const Tensors&)>& function,
                                      const Tensors& inputs) {
  row_strides([&](const Tensors& at, Tensors&) { return function(at); }, inputs);
}

}  // namespace orrery
