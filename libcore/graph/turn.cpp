// Threads share out rows. With few rows and wide layers, each would then read all the weights, half of which
// another has just written. So such activations are stored with their last axis first: the rows become
// features, each thread keeps to its own rows of every matrix, and only activations pass between them.

#include <map>
#include <set>

#include "graph/matrix_view.hpp"
#include "graph/passes.hpp"

namespace orrery {
namespace {

bool has_few_rows(Index size, Index width) { return size >= 4 * width && 4 * size <= width * width; }

// The sizes of both axes of each large matrix that few rows multiply.
std::set<Index> wide_sizes(const Graph& graph) {
  std::set<Index> sizes;
  for (const Node& node : graph.nodes) {
    if (!node.is<Matmul>()) continue;
    const Operand& weights = node.operands[1];
    const Shape& shape = weights.layout.shape;
    const Index rows = node.operands[0].layout.shape[1];
    const auto suits = [&](Index width) { return has_few_rows(rows * width, width); };
    if (shape[0] == 1 && graph.nodes[weights.node].is_given() && suits(shape[1]) && suits(shape[2]) &&
        shape.elements() * size_of(node.dtype) > large_matrix_bytes)
      sizes.insert({shape[1], shape[2]});
  }
  return sizes;
}

Layout last_axis_first(const Layout& view) {
  const int last = view.shape.rank() - 1;
  return {view.shape.part(0, last).inserted(0, view.shape[last]),
          view.strides.part(0, last).inserted(0, view.strides[last]), view.offset};
}

class Turning {
 public:
  explicit Turning(std::set<Index> sizes) : sizes_(std::move(sizes)) {}

  void add(Graph& graph, Node node) {
    const bool turns = should_turn(graph, node);
    const bool takes_any_layout = node.is<Map>() || node.is<Matmul>() || node.is<Reduce>();
    for (Operand& operand : node.operands) {
      if (!turned_.contains(operand.node)) continue;
      const Node& source = graph.nodes[operand.node];
      const auto view = as_matrix_view(operand.layout, source.shape[0]);
      if (takes_any_layout && view) {
        operand.layout = view->with_strides(1, source.size() / source.shape[0]);
        // With one of them absent, the outer and the inner axis may change places.
        if (node.is<Reduce>() && std::min(operand.layout.shape[0], operand.layout.shape[2]) == 1)
          operand.layout = operand.layout.permuted({2, 1, 0});
      } else {
        operand.node = upright(graph, operand.node);
      }
    }
    if (turns) {
      for (Operand& operand : node.operands)
        operand.layout =
            node.is<Map>() ? last_axis_first(operand.layout) : operand.layout.permuted({0, 2, 1});
      if (node.is<Matmul>()) std::swap(node.operands[0], node.operands[1]);
      node.shape = last_axis_first(Layout::dense(node.shape)).shape;
      turned_.insert(graph.size());
    }
    graph.nodes.push_back(std::move(node));
  }

  // The node as it was traced.
  NodeId upright(Graph& graph, NodeId id) {
    if (!turned_.contains(id)) return id;
    const auto [copy, is_new] = copies_.try_emplace(id, graph.size());
    if (is_new) {
      const Node& node = graph.nodes[id];
      const Layout view = Layout::dense({node.shape[0], node.size() / node.shape[0]}).permuted({1, 0});
      graph.nodes.push_back({Map{MapOp::convert}, {{id, node.dtype, view}}, view.shape, node.dtype});
    }
    return copy->second;
  }

 private:
  bool should_turn(const Graph& graph, const Node& node) const {
    if (node.shape.rank() < 2) return false;
    const Index width = node.shape.back();
    if (!sizes_.contains(width) || !has_few_rows(node.size(), width)) return false;
    if (node.is<Matmul>()) {
      const Operand& right = node.operands[1];
      return right.layout.shape[0] == 1 && right.layout.shape[2] == width &&
             graph.nodes[right.node].is_given();
    }
    return node.is<Map>() && std::ranges::any_of(node.operands, [&](const Operand& operand) {
             return turned_.contains(operand.node) && graph.nodes[operand.node].shape[0] == width;
           });
  }

  std::set<Index> sizes_;
  std::set<NodeId> turned_;
  std::map<NodeId, NodeId> copies_;
};

}  // namespace

Graph turn_wide_layers(Graph graph) {
  std::set<Index> sizes = wide_sizes(graph);
  if (sizes.empty()) return graph;
  Turning turning(std::move(sizes));
  const std::vector<NodeId> order = in_order(graph);
  Graph turned = rebuild(std::move(graph), order,
                         [&](Graph& result, NodeId, Node&& node) { turning.add(result, std::move(node)); });
  for (Operand& output : turned.outputs) output.node = turning.upright(turned, output.node);
  return turned;
}

}  // namespace orrery
