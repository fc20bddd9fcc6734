#include "graph/rows.hpp"

#include <bit>
#include <cmath>

#include "graph/overloaded.hpp"

namespace orrery {
namespace {

Index first_size_above_one(const Shape& shape) {
  const auto* const found = std::ranges::find_if(shape, [](Index size) { return size > 1; });
  return found == shape.end() ? 1 : *found;
}

// Whether the kernel reads only the r-th share of the operand, in row-major order, for row r.
bool reads_by_row(const Node& node, std::size_t operand) {
  if (node.partial || node.is<Map>()) return true;
  if (node.is<Uniform>()) return false;
  if (const auto* opaque = std::get_if<Opaque>(&node.primitive)) return opaque->kernel->independent_rows;
  // The rest take operands [outer, ...]. With one outer item, the rows are those of one operand at most.
  if (node.operands[operand].layout.shape[0] > 1) return true;
  if (node.is<Matmul>()) return operand == 0;
  return node.is<Gather>() && operand == 1;
}

}  // namespace

Index natural_rows(const Node& node) {
  const Index leading = first_size_above_one(node.shape);
  const auto within = [&](Index count) { return count % leading == 0 ? leading : 1; };
  const auto axis = [&](std::size_t operand, int index) {
    return node.operands[operand].layout.shape[index];
  };
  // A few enormous rows would neither fit in the cache nor spread over the threads.
  const Index any_share = node.size() / leading > (1 << 15) ? node.size() : leading;
  return std::visit(
      Overloaded{
          [&](const Map&) { return any_share; },
          [&](const Uniform&) { return any_share; },
          [&](const Reduce&) { return leading; },
          [&](const Concatenate&) { return axis(0, 0) > 1 ? leading : any_share; },
          [&](const Matmul&) { return axis(0, 0) * axis(0, 1) > 1 ? leading : 1; },
          [&](const Gather&) { return axis(1, 0) * axis(1, 1) > 1 ? leading : 1; },
          [&](const ScatterAdd&) { return within(axis(0, 0)); },
          [&](Routine) { return within(axis(0, 0)); },
          [&](const Require&) { return within(axis(0, 0)); },
          [&](const Opaque& opaque) { return opaque.kernel->independent_rows ? node.shape[0] : 1; },
          [](const auto&) -> Index { return 1; },
      },
      node.primitive);
}

bool stays_in_rows(const Layout& view, Index buffer_size, Index rows) {
  if (rows == 1) return true;
  Layout share = view.collapsed();
  if (share.shape[0] % rows != 0) return false;
  share.shape[0] /= rows;
  const Index row_size = share.shape[0] * share.strides[0];
  if (row_size * rows != buffer_size) return false;
  Index highest = share.offset;
  for (int axis = 0; axis < share.shape.rank(); ++axis) {
    highest += std::max<Index>(0, (share.shape[axis] - 1) * share.strides[axis]);
  }
  return highest < row_size;
}

bool rows_line_up(const Graph& graph, const Node& node, std::size_t operand) {
  const Node& source = graph.nodes[node.operands[operand].node];
  if (node.continues_partial() && operand == 2) return true;
  if (!source.is_given() && (source.partial || source.rows != node.rows)) return false;
  if (node.rows == 1) return true;
  return reads_by_row(node, operand) &&
         stays_in_rows(node.operands[operand].layout, source.size(), node.rows);
}

// The square root weighs the threads that can be used against the partial results that must be joined.
Index partial_count(Index rows) {
  const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(rows) / 32));
  return std::clamp<Index>(static_cast<Index>(std::bit_floor(root)), 1, 64);
}

double cost_of(MapOp op, Index elements, Dtype dtype) {
  double per_float = 0.04;
  if (op == MapOp::sqrt || op == MapOp::divide) per_float = 0.3;
  if (is_transcendental(op)) per_float = 0.5;
  if (op == MapOp::lgamma || op == MapOp::mod || op == MapOp::fold_key) per_float = 10;
  return per_float * static_cast<double>(elements) * (size_of(dtype) == 8 ? 2 : 1);
}

double cost_of(const Node& node) {
  const auto operand_size = [&](std::size_t i) { return node.operands[i].layout.shape.elements(); };
  const auto result_size = static_cast<double>(node.size());
  return std::visit(Overloaded{
                        [](const Input&) { return 0.0; },
                        [](const Constant&) { return 0.0; },
                        [&](const Map& map) { return cost_of(map.op, node.size(), node.dtype); },
                        [&](const Reduce& reduce) {
                          return cost_of(reduce.op, operand_size(0), node.dtype) + 0.5 * result_size;
                        },
                        [&](const Matmul&) {
                          const auto columns =
                              static_cast<double>(std::max<Index>(4, node.operands[1].layout.shape[2]));
                          // Reading the right operand takes as long as multiplying two rows by it.
                          const Index left = std::max(operand_size(0), 2 * node.operands[1].layout.shape[1]);
                          return 0.004 * static_cast<double>(left * size_of(node.dtype)) * columns;
                        },
                        [&](Routine) { return 5.0 * static_cast<double>(operand_size(0) + node.size()); },
                        [&](const Opaque&) { return 20 * result_size; },
                        [&](const auto&) { return 0.3 * result_size; },
                    },
                    node.primitive);
}

}  // namespace orrery
