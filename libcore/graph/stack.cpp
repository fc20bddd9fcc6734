// A product of one row is bound by reading its matrix. Tangents make several such products of one matrix, and
// stacked they read it once.

#include <map>

#include "graph/passes.hpp"

namespace orrery {
namespace {

bool is_thin(const Graph& graph, const Node& node) {
  if (!node.is<Matmul>()) return false;
  const Shape& left = node.operands[0].layout.shape;
  const Operand& weights = node.operands[1];
  return left[0] * left[1] == 1 && graph.nodes[weights.node].is_given() &&
         weights.layout.shape.elements() >= 4096;
}

// For a large matrix their rows become columns, so that the sum can be shared out like that of a single row.
void append_stacked(Graph& graph, std::span<const Node> products) {
  const Operand& weights = products[0].operands[1];
  const Index count = std::ssize(products);
  const Index depth = weights.layout.shape[1];
  const bool as_columns = graph.nodes[weights.node].bytes() > large_matrix_bytes;
  Node joined{Concatenate{}, {}, as_columns ? Shape{depth, count} : Shape{count, depth}, weights.dtype};
  for (const Node& product : products) {
    Operand& row = joined.operands.emplace_back(product.operands[0]);
    row.layout = as_columns ? row.layout.part(1).permuted({1, 0}) : row.layout.part(1);
  }
  const Layout whole = Layout::dense(joined.shape.inserted(0, 1));
  const Operand rows{graph.size(), weights.dtype, as_columns ? whole.permuted({0, 2, 1}) : whole};
  graph.nodes.push_back(std::move(joined));
  graph.nodes.push_back({Matmul{}, {rows, weights}, {count, weights.layout.shape[2]}, weights.dtype});
}

}  // namespace

Graph stack_thin_products(Graph graph) {
  // Products with equally many before them on their longest paths cannot depend on each other.
  std::vector<int> depths(graph.nodes.size());
  std::map<std::tuple<int, NodeId, Index, Index, Index, Index, Index>, std::vector<NodeId>> groups;
  std::vector<const std::vector<NodeId>*> group_of(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    for (const Operand& operand : node.operands) depths[id] = std::max(depths[id], depths[operand.node]);
    if (!is_thin(graph, node)) continue;
    const auto& [shape, strides, offset] = node.operands[1].layout;
    auto& group =
        groups[{++depths[id], node.operands[1].node, shape[1], shape[2], strides[1], strides[2], offset}];
    group.push_back(id);
    group_of[id] = &group;
  }
  if (std::ranges::all_of(groups, [](const auto& entry) { return entry.second.size() == 1; })) return graph;

  std::vector<NodeId> order = in_order(graph);
  std::ranges::sort(order, {},
                    [&](NodeId id) { return std::tuple(depths[id], group_of[id] == nullptr, id); });
  Graph result{.outputs = std::move(graph.outputs)};
  // For each node, the new one that holds it, and from which element on.
  std::vector<std::pair<NodeId, Index>> places(graph.nodes.size());
  const auto redirect = [&](Operand& operand) {
    operand.layout.offset += places[operand.node].second;
    operand.node = places[operand.node].first;
  };
  for (const NodeId id : order) {
    const std::span<const NodeId> members =
        group_of[id] == nullptr ? std::span(&id, 1) : std::span(*group_of[id]);
    if (members[0] != id) continue;
    std::vector<Node> nodes;
    for (const NodeId member : members)
      std::ranges::for_each(nodes.emplace_back(std::move(graph.nodes[member])).operands, redirect);
    const Index size = nodes[0].size();
    if (nodes.size() == 1) {
      result.nodes.push_back(std::move(nodes[0]));
    } else {
      append_stacked(result, nodes);
    }
    for (Index i = 0; i < std::ssize(members); ++i) places[members[i]] = {result.size() - 1, i * size};
  }
  std::ranges::for_each(result.outputs, redirect);
  return result;
}

}  // namespace orrery
