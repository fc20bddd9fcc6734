#include "graph/plan.hpp"

#include <fmt/format.h>

#include "graph/passes.hpp"

namespace orrery {
namespace {

std::string to_string(const Plan& plan, const Step& step) {
  std::vector<std::string> nodes;
  for (const NodeId id : step.nodes) {
    const Node& node = plan.graph.nodes[id];
    std::vector<std::string> operands;
    operands.reserve(node.operands.size());
    for (const Operand& operand : node.operands) operands.push_back(fmt::format("%{}", operand.node));
    nodes.push_back(fmt::format("%{} = {}{}({})", id, node.partial ? "partial " : "", name_of(node.primitive),
                                fmt::join(operands, ", ")));
  }
  const Node& last = plan.graph.nodes[step.nodes.back()];
  return fmt::format("{}{}  {}", name_of(last.dtype), to_string(last.shape), fmt::join(nodes, "; "));
}

}  // namespace

Plan make_plan(Graph graph) {
  for (const auto pass :
       {turn_wide_layers, stack_thin_products, merge_summed_products, group_shared_weights, divide_into_rows})
    graph = pass(std::move(graph));
  Plan plan{.graph = std::move(graph)};
  plan.stages = schedule(plan.graph);
  fuse(plan.graph, plan.stages);
  assign_memory(plan);
  return plan;
}

std::vector<Position> positions_in(const Graph& graph, const std::vector<Stage>& stages) {
  std::vector<Position> positions(graph.nodes.size());
  Position at;
  for (at.stage = 0; at.stage < std::ssize(stages); ++at.stage) {
    const std::vector<Job>& jobs = stages[at.stage].jobs;
    for (at.job = 0; at.job < std::ssize(jobs); ++at.job) {
      for (at.step = 0; at.step < std::ssize(jobs[at.job].steps); ++at.step) {
        for (const NodeId id : jobs[at.job].steps[at.step].nodes) positions[id] = at;
      }
    }
  }
  return positions;
}

std::vector<std::vector<NodeId>> readers_in(const Graph& graph) {
  std::vector<std::vector<NodeId>> readers(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Operand& operand : graph.nodes[id].operands) readers[operand.node].push_back(id);
  }
  return readers;
}

std::string to_string(const Plan& plan, std::span<const double> microseconds) {
  std::string text;
  std::size_t kernels = 0;
  for (int number = 0; const Stage& stage : plan.stages) {
    text += fmt::format("stage {}\n", ++number);
    for (const Job& job : stage.jobs) {
      text += fmt::format("  {} rows in blocks of {}\n", job.rows, job.block_rows);
      for (const Step& step : job.steps) {
        const std::string time =
            microseconds.empty() ? "" : fmt::format("{:9.2f} us  ", microseconds[kernels]);
        text += fmt::format("    {}{}\n", time, to_string(plan, step));
        ++kernels;
      }
    }
  }
  return text + fmt::format("{} kernels in {} stages; {} bytes of arena, {} of scratch a thread\n", kernels,
                            plan.stages.size(), plan.arena_bytes, plan.scratch_bytes);
}

}  // namespace orrery
