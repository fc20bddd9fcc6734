// Merges the steps of each job into fewer kernels.

#include <ranges>

#include "graph/plan.hpp"

namespace orrery {
namespace {

bool contains(const Step& step, NodeId id) { return std::ranges::find(step.nodes, id) != step.nodes.end(); }

class Fuser {
 public:
  Fuser(const Graph& graph, const std::vector<Stage>& stages)
      : graph_(graph),
        positions_(positions_in(graph, stages)),
        readers_(readers_in(graph)),
        claimed_(graph.nodes.size()) {}

  void fuse(Job& job) {
    std::vector<Step> steps;
    for (Step& step : job.steps) {
      if (claimed_[step.nodes[0]]) continue;
      if (graph_.nodes[step.nodes[0]].is<Matmul>()) add_epilogue(step);
      steps.push_back(std::move(step));
    }
    // A product waits for the other operands of its epilogue.
    std::ranges::sort(steps, {}, [](const Step& step) { return step.nodes.back(); });
    job.steps.clear();
    for (Step& step : steps) {
      if (Step* const chain = chain_for(job.steps, graph_.nodes[step.nodes[0]])) {
        chain->nodes.push_back(step.nodes[0]);
      } else {
        job.steps.push_back(std::move(step));
      }
    }
  }

 private:
  bool reads_in_order(const Operand& operand) const {
    return operand.layout.covers(graph_.nodes[operand.node].size());
  }

  bool extends_chain(const Step& chain, const Node& node) const {
    const Node& first = graph_.nodes[chain.nodes[0]];
    if (!first.is<Map>() || !node.is<Map>() || first.size() != node.size()) return false;
    return chain.nodes.size() < max_chain_length && std::ranges::all_of(
                                                        node.operands,
                                                        [&](const Operand& operand) {
                                                          return !contains(chain, operand.node) ||
                                                                 reads_in_order(operand);
                                                        });
  }

  // The latest chain that the node can join. It may overtake a few small steps that it does not need.
  Step* chain_for(std::vector<Step>& steps, const Node& node) const {
    constexpr std::size_t most_overtaken = 16;
    for (Step& step : steps | std::views::reverse | std::views::take(most_overtaken)) {
      if (extends_chain(step, node)) return &step;
      const auto is_made_here = [&](const Operand& operand) { return contains(step, operand.node); };
      if (graph_.nodes[step.nodes[0]].is<Matmul>() || std::ranges::any_of(node.operands, is_made_here)) break;
    }
    return nullptr;
  }

  // Follows the product's readers for as long as they can work on a tile in registers. A result with several
  // is stored anyway, and they do better as one chain.
  void add_epilogue(Step& step) {
    const Node& product = graph_.nodes[step.nodes[0]];
    if (product.partial || product.operands[0].layout.shape[0] != 1) return;
    const Shape matrix{product.operands[0].layout.shape[1], product.operands[1].layout.shape[2]};
    while (step.nodes.size() <= max_epilogue_length) {
      std::vector<NodeId> readers = readers_[step.nodes.back()];
      std::erase_if(readers,
                    [&](NodeId id) { return !positions_[id].shares_job_with(positions_[step.nodes[0]]); });
      if (readers.size() != 1) return;
      const NodeId next = readers[0];
      if (claimed_[next] || !extends_epilogue(step, graph_.nodes[next], matrix)) return;
      claimed_[next] = true;
      step.nodes.push_back(next);
    }
  }

  bool extends_epilogue(const Step& step, const Node& node, const Shape& matrix) const {
    if (!node.is<Map>() || node.size() != matrix.elements()) return false;
    const MapOp op = std::get<Map>(node.primitive).op;
    const bool commutes = op == MapOp::add || op == MapOp::multiply;
    if (!commutes && op != MapOp::relu && op != MapOp::gate) return false;
    const std::size_t own = commutes && node.operands[1].node == step.nodes.back() ? 1 : 0;
    if (node.operands[own].node != step.nodes.back() || !reads_in_order(node.operands[own])) return false;
    if (op == MapOp::relu) return true;
    const Operand& other = node.operands[1 - own];
    const auto layout = other.layout.reshaped(matrix);
    return !contains(step, other.node) && layout &&
           (matrix[1] == 1 || layout->strides[1] == 0 || layout->strides[1] == 1);
  }

  const Graph& graph_;
  std::vector<Position> positions_;
  std::vector<std::vector<NodeId>> readers_;
  std::vector<bool> claimed_;
};

}  // namespace

void fuse(const Graph& graph, std::vector<Stage>& stages) {
  Fuser fuser(graph, stages);
  for (Stage& stage : stages) {
    for (Job& job : stage.jobs) fuser.fuse(job);
  }
}

}  // namespace orrery
