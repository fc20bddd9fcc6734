// The gradient of a weight that is used several times is a sum of products. With few rows, each is too
// shallow to pay for writing its result, so their operands are put side by side: a b + c d = [a c] [b; d].

#include <map>

#include "graph/passes.hpp"

namespace orrery {
namespace {

constexpr Index deepest_merged = 512;

// A large product whose operands are smaller than its result.
bool is_shallow(const Node& node) {
  if (!node.is<Matmul>()) return false;
  const Shape& left = node.operands[0].layout.shape;
  const Shape& right = node.operands[1].layout.shape;
  return left[0] == 1 && node.size() > left.elements() + right.elements() &&
         node.bytes() > large_matrix_bytes;
}

// For each node that is a sum of shallow products and nothing else, those products.
std::vector<std::vector<NodeId>> summed_products(const Graph& graph) {
  const std::vector<int> reads = count_reads(graph);
  std::vector<std::vector<NodeId>> terms(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (is_shallow(node)) terms[id] = {id};
    const auto is_term = [&](const Operand& x) {
      return !terms[x.node].empty() && reads[x.node] == 1 && x.layout.covers(graph.nodes[x.node].size());
    };
    if (node.primitive != Primitive(Map{MapOp::add}) || !std::ranges::all_of(node.operands, is_term))
      continue;
    std::vector<NodeId> both;
    for (const Operand& operand : node.operands)
      std::ranges::copy(terms[operand.node], std::back_inserter(both));
    const auto left_of = [&](NodeId term) { return graph.nodes[term].operands[0].layout.shape; };
    Index depth = 0;
    for (const NodeId term : both) depth += left_of(term)[2];
    if (depth <= deepest_merged && left_of(both.front())[1] == left_of(both.back())[1]) terms[id] = both;
  }
  return terms;
}

// The products' left or right operands, joined along the summed axis.
Operand append_joined(Graph& graph, const std::vector<Node>& products, int side) {
  const int summed = 2 - side;
  const int other = 1 + side;
  Node joined{Concatenate{}, {}, {}, products[0].dtype};
  Index depth = 0;
  for (const Node& product : products) {
    Operand piece = product.operands[side];
    depth += piece.layout.shape[summed];
    piece.layout = piece.layout.permuted({0, other, summed}).part(1);
    joined.operands.push_back(piece);
  }
  joined.shape = {products[0].operands[side].layout.shape[other], depth};
  const Operand whole{graph.size(), joined.dtype,
                      Layout::dense(joined.shape.inserted(0, 1)).permuted({0, other, summed})};
  graph.nodes.push_back(std::move(joined));
  return whole;
}

}  // namespace

Graph merge_summed_products(Graph graph) {
  const std::vector<std::vector<NodeId>> terms = summed_products(graph);
  if (std::ranges::all_of(terms, [](const auto& each) { return each.size() < 2; })) return graph;
  std::map<NodeId, Node> renumbered;
  const std::vector<NodeId> order = in_order(graph);
  return remove_dead_nodes(rebuild(std::move(graph), order, [&](Graph& result, NodeId id, Node&& node) {
    if (terms[id].size() == 1) renumbered[id] = node;
    if (terms[id].size() > 1) {
      std::vector<Node> products;
      for (const NodeId term : terms[id]) products.push_back(renumbered.at(term));
      // The sum's own shape may not divide into the product's rows.
      node = products[0];
      node.operands = {append_joined(result, products, 0), append_joined(result, products, 1)};
    }
    result.nodes.push_back(std::move(node));
  }));
}

}  // namespace orrery
