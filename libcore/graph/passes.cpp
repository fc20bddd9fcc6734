#include "graph/passes.hpp"

#include <numeric>
#include <optional>

#include "graph/rows.hpp"

namespace orrery {
namespace {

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
    // Worth it if writing and reading the partial sums takes less than reading the activations again.
    const Index operand_sizes = length * (left.shape[2] + node.operands[1].layout.shape[2]);
    if (left.strides[1] < left.shape[2] || 2 * parts * node.size() > operand_sizes) return std::nullopt;
  }
  partial.partial = true;
  partial.shape = {parts, node.size()};
  return partial;
}

// The partial result that this operand joins, if the operand is read nowhere else.
std::optional<NodeId> lone_partial_behind(const Graph& graph, const Operand& operand,
                                          const std::vector<int>& reads) {
  const Node& join = graph.nodes[operand.node];
  if (reads[operand.node] != 1 || !operand.layout.covers(join.size()) ||
      join.primitive != Primitive(Reduce{MapOp::add})) {
    return std::nullopt;
  }
  const NodeId source = join.operands[0].node;
  return graph.nodes[source].partial && graph.nodes[source].is<Matmul>() ? std::optional(source)
                                                                         : std::nullopt;
}

// A weight that is used several times has a sum of products for its gradient. Each partial product then adds
// to the one before it, and they are joined once.
void chain_partial_products(Graph& graph) {
  const std::vector<int> reads = count_reads(graph);
  for (Node& node : graph.nodes) {
    if (node.primitive != Primitive(Map{MapOp::add})) continue;
    const std::optional<NodeId> left = lone_partial_behind(graph, node.operands[0], reads);
    const std::optional<NodeId> right = lone_partial_behind(graph, node.operands[1], reads);
    if (!left || !right) continue;
    const auto [first, second] = std::minmax(*left, *right);
    Node& later = graph.nodes[second];
    if (later.operands.size() > 2 || later.rows != graph.nodes[first].rows) continue;
    later.operands.push_back({first, later.dtype, Layout::dense(later.shape)});
    node.primitive = Reduce{MapOp::add};
    node.operands = {{second, node.dtype, Layout::dense(later.shape.inserted(0, 1))}};
    node.rows = natural_rows(node);
  }
}

}  // namespace

std::vector<NodeId> in_order(const Graph& graph) {
  std::vector<NodeId> ids(graph.nodes.size());
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

std::vector<int> count_reads(const Graph& graph) {
  std::vector<int> reads(graph.nodes.size());
  for (const Operand& output : graph.outputs) ++reads[output.node];
  for (const Node& node : graph.nodes) {
    for (const Operand& operand : node.operands) ++reads[operand.node];
  }
  return reads;
}

Graph remove_dead_nodes(Graph graph) {
  std::vector<bool> needed(graph.nodes.size());
  for (const Operand& output : graph.outputs) needed[output.node] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const Operand& operand : graph.nodes[id].operands) needed[operand.node] = true;
  }
  const std::vector<NodeId> order = in_order(graph);
  return rebuild(std::move(graph), order, [&](Graph& result, NodeId id, Node&& node) {
    if (needed[id]) result.nodes.push_back(std::move(node));
  });
}

Graph divide_into_rows(Graph graph) {
  // In nanoseconds. So little work gains nothing from threads or blocks, and as one row it all fuses.
  constexpr double least_divided_cost = 12'000;
  double cost = 0;
  for (const Node& node : graph.nodes) cost += cost_of(node);
  if (cost < least_divided_cost) return graph;

  const std::vector<NodeId> order = in_order(graph);
  Graph divided = rebuild(std::move(graph), order, [](Graph& result, NodeId, Node&& node) {
    // One row times a transposed matrix is that matrix times a column, whose rows the threads can share.
    if (node.is<Matmul>() && node.operands[0].layout.shape.elements(0, 2) == 1 &&
        node.operands[1].layout.strides[1] == 1) {
      for (Operand& operand : node.operands) operand.layout = operand.layout.permuted({0, 2, 1});
      std::swap(node.operands[0], node.operands[1]);
    }
    if (std::optional<Node> partial = as_partial(result, node)) {
      if (node.is<Matmul>()) node.primitive = Reduce{MapOp::add};
      node.operands = {{result.size(), node.dtype, Layout::dense(partial->shape.inserted(0, 1))}};
      result.nodes.push_back(std::move(*partial));
    }
    node.rows = natural_rows(node);
    result.nodes.push_back(std::move(node));
  });
  chain_partial_products(divided);
  return remove_dead_nodes(std::move(divided));
}

}  // namespace orrery
