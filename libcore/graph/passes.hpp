#pragma once

#include "graph/graph.hpp"

namespace orrery {

// Beyond this, a matrix does not stay in a core's cache from one pass over a network to the next.
inline constexpr Index large_matrix_bytes = 256 << 10;

std::vector<NodeId> in_order(const Graph& graph);

// For each node, how many operands and outputs are views of it.
std::vector<int> count_reads(const Graph& graph);

// Builds a graph anew, in this order. `visit(result, id, node)` gets each node with its operands renumbered,
// and appends what replaces it.
template <class Visit>
Graph rebuild(Graph graph, const std::vector<NodeId>& order, Visit visit) {
  Graph result{.outputs = std::move(graph.outputs)};
  result.nodes.reserve(graph.nodes.size());
  std::vector<NodeId> renumbered(graph.nodes.size());
  for (const NodeId id : order) {
    for (Operand& operand : graph.nodes[id].operands) operand.node = renumbered[operand.node];
    visit(result, id, std::move(graph.nodes[id]));
    renumbered[id] = result.size() - 1;
  }
  for (Operand& output : result.outputs) output.node = renumbered[output.node];
  return result;
}

// Makes one product of independent single rows that meet the same matrix.
Graph stack_thin_products(Graph graph);

// Where few rows pass through large matrices, stores them transposed, so that threads share out the matrices.
Graph turn_wide_layers(Graph graph);

// Makes one deep product of a sum of shallow ones.
Graph merge_summed_products(Graph graph);

// Moves products that read the same large matrix next to each other.
Graph group_shared_weights(Graph graph);

// Keeps the nodes that the outputs need.
Graph remove_dead_nodes(Graph graph);

// Sets every node's rows. A reduction or product that sums over a long leading axis becomes a partial one,
// which shares the rows of the nodes before it, and a small reduction that joins the parts in a fixed order.
Graph divide_into_rows(Graph graph);

}  // namespace orrery
