#include "graph/passes.hpp"

#include <optional>

#include "graph/rows.hpp"

namespace orrery {
namespace {

// Builds a graph anew. `visit(result, node)` gets each node with its operands renumbered, and appends what
// replaces it.
template <class Visit>
Graph rebuild(Graph graph, Visit visit) {
  Graph result{.outputs = std::move(graph.outputs)};
  result.nodes.reserve(graph.nodes.size());
  std::vector<NodeId> renumbered(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (Operand& operand : graph.nodes[id].operands) operand.node = renumbered[operand.node];
    visit(result, id, std::move(graph.nodes[id]));
    renumbered[id] = result.size() - 1;
  }
  for (Operand& output : result.outputs) output.node = renumbered[output.node];
  return result;
}

// The rows in which to take `length` items of an operand: those of the node that makes them, if they fit.
Index rows_to_follow(const Graph& graph, const Operand& operand, Index length) {
  const Node& source = graph.nodes[operand.node];
  const bool fits = length % source.rows == 0 && stays_in_rows(operand.layout, source.size(), source.rows);
  // Long rows are worth cutting up even at the price of a join.
  const bool too_coarse = partial_count(source.rows) == 1 && length / source.rows > 4096;
  return source.is_given() || !fits || too_coarse ? length : source.rows;
}

// A partial product takes its left operand transposed, so that both operands lead with the summed axis.
std::optional<Node> as_partial(const Graph& graph, const Node& node) {
  if (!(node.is<Reduce>() || node.is<Matmul>()) || node.operands[0].layout.shape[0] != 1) return std::nullopt;
  Node partial = node;
  Layout& left = partial.operands[0].layout;
  if (node.is<Matmul>()) left = left.permuted({0, 2, 1});
  const Index length = left.shape[1];
  partial.rows = rows_to_follow(graph, partial.operands.back(), length);
  const Index parts = partial_count(partial.rows);
  if (parts == 1) return std::nullopt;
  if (node.is<Matmul>()) {
    // Worth it for a weight gradient whose partial sums are smaller than the activations that they replace.
    const Index operand_sizes = length * (left.shape[2] + node.operands[1].layout.shape[2]);
    if (left.strides[1] < left.shape[2] || parts * node.size() > operand_sizes) return std::nullopt;
  }
  partial.partial = true;
  partial.shape = {parts, node.size()};
  return partial;
}

}  // namespace

Graph remove_dead_nodes(Graph graph) {
  std::vector<bool> needed(graph.nodes.size());
  for (const Operand& output : graph.outputs) needed[output.node] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const Operand& operand : graph.nodes[id].operands) needed[operand.node] = true;
  }
  return rebuild(std::move(graph), [&](Graph& result, NodeId id, Node&& node) {
    if (needed[id]) result.nodes.push_back(std::move(node));
  });
}

Graph divide_into_rows(Graph graph) {
  return rebuild(std::move(graph), [](Graph& result, NodeId, Node&& node) {
    if (std::optional<Node> partial = as_partial(result, node)) {
      if (node.is<Matmul>()) node.primitive = Reduce{MapOp::add};
      node.operands = {{result.size(), node.dtype, Layout::dense(partial->shape.inserted(0, 1))}};
      result.nodes.push_back(std::move(*partial));
    }
    node.rows = natural_rows(node);
    result.nodes.push_back(std::move(node));
  });
}

}  // namespace orrery
