// Derivatives pass over the same weights several times, one whole pass after another. Where a matrix is too
// large to stay in the cache from one pass to the next, its products are brought together.

#include "graph/passes.hpp"
#include "graph/plan.hpp"

namespace orrery {
namespace {

class Reordering {
 public:
  explicit Reordering(const Graph& graph)
      : graph_(graph), readers_(readers_in(graph)), placed_(graph.nodes.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (placed_[id]) continue;
      place(id);
      if (has_large_weights(id)) place_partners_of(id);
    }
  }

  const std::vector<NodeId>& order() const { return order_; }

 private:
  bool has_large_weights(NodeId id) const {
    const Node& node = graph_.nodes[id];
    if (!node.is<Matmul>()) return false;
    const Node& weights = graph_.nodes[node.operands[1].node];
    return weights.is_given() && weights.bytes() > large_matrix_bytes;
  }

  void place(NodeId id) {
    placed_[id] = true;
    order_.push_back(id);
  }

  // Places the node now, unless that needs another large product first, or a great many nodes.
  bool bring_forward(NodeId id) {
    std::vector<NodeId> needed{id};
    for (std::size_t i = 0; i < needed.size(); ++i) {
      for (const Operand& operand : graph_.nodes[needed[i]].operands) {
        if (placed_[operand.node] || std::ranges::find(needed, operand.node) != needed.end()) continue;
        if (has_large_weights(operand.node) || needed.size() == 32) return false;
        needed.push_back(operand.node);
      }
    }
    std::ranges::sort(needed);
    for (const NodeId each : needed) place(each);
    return true;
  }

  // Left behind, a product's epilogue would drag it back.
  void bring_epilogue(NodeId id) {
    for (int length = 0; length < 3 && !readers_[id].empty(); ++length) {
      id = readers_[id][0];
      if (placed_[id] || !graph_.nodes[id].is<Map>() || !bring_forward(id)) return;
    }
  }

  void place_partners_of(NodeId first) {
    constexpr int most_candidates = 16;
    bring_epilogue(first);
    const std::vector<NodeId>& sharers = readers_[graph_.nodes[first].operands[1].node];
    auto candidate = std::ranges::upper_bound(sharers, first);
    for (int tried = 0; candidate != sharers.end() && tried < most_candidates; ++candidate, ++tried) {
      if (!placed_[*candidate] && has_large_weights(*candidate) && bring_forward(*candidate))
        bring_epilogue(*candidate);
    }
  }

  const Graph& graph_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> placed_;
  std::vector<NodeId> order_;
};

}  // namespace

Graph group_shared_weights(Graph graph) {
  const std::vector<NodeId> order = Reordering(graph).order();
  return rebuild(std::move(graph), order,
                 [](Graph& result, NodeId, Node&& node) { result.nodes.push_back(std::move(node)); });
}

}  // namespace orrery
