#include "cuda/plan.hpp"

#include <queue>
#include <set>

#include <fmt/format.h>

#include "cuda/kernel_source.hpp"
#include "graph/memory.hpp"

namespace orrery::cuda {
namespace {

Step step_for(const Graph& graph, const Fusion& fusion, int group, const Settings& settings,
              Numbers numbers) {
  Step step{fusion.groups[group].method, fusion.groups[group].nodes};
  const NodeId id = step.nodes[0];
  const Node& node = graph.nodes[id];
  if (step.method == Method::element) {
    step.kernel = fused_kernel(graph, fusion, group, numbers);
  } else if (step.method == Method::routine) {
    step.kernel = routine_kernel(graph, id, numbers);
  } else {
    std::vector<Argument>& arguments = step.kernel.arguments;
    for (const Operand& operand : node.operands)
      arguments.push_back({operand.node, static_cast<Word>(operand.layout.offset * size_of(operand.dtype))});
    arguments.push_back({.buffer = id, .is_written = true});
    if (step.method == Method::product) {
      step.product = product_of(node, settings);
      std::swap(arguments[0], arguments[1]);
    }
  }
  return step;
}

// As near to the order of the trace as their dependencies allow.
std::vector<Step> in_order(std::vector<Step> steps, const Fusion& fusion) {
  std::vector<std::vector<int>> followers(steps.size());
  std::vector<int> waiting(steps.size());
  std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
  for (int step = 0; step < std::ssize(steps); ++step) {
    for (const Argument& argument : steps[step].kernel.arguments) {
      if (argument.buffer == no_buffer || argument.is_written || fusion.group_of[argument.buffer] < 0)
        continue;
      followers[fusion.group_of[argument.buffer]].push_back(step);
      ++waiting[step];
    }
    if (waiting[step] == 0) ready.push(steps[step].nodes[0]);
  }
  std::vector<Step> ordered;
  while (!ready.empty()) {
    const int step = fusion.group_of[ready.top()];
    ready.pop();
    for (const int follower : followers[step]) {
      if (--waiting[follower] == 0) ready.push(steps[follower].nodes[0]);
    }
    ordered.push_back(std::move(steps[step]));
  }
  return ordered;
}

// Reusing memory makes a step wait for its last readers. So a small buffer lies idle until they are long
// past; a large one's kernels fill the GPU anyway.
void assign_memory(Plan& plan) {
  constexpr Index alignment = 256;
  constexpr Index large = Index{8} << 20;
  constexpr int idle_steps = 48;
  const Graph& graph = plan.graph;
  plan.homes.resize(2 * graph.nodes.size());
  const auto make_external = [&](NodeId id) {
    if (plan.homes[id].space == Space::external) return;
    plan.homes[id] = {Space::external, std::ssize(plan.externals)};
    plan.externals.push_back(id);
  };
  for (const Operand& output : graph.outputs) make_external(output.node);

  std::vector<MemoryRequest> requests;
  std::vector<std::size_t> request_for(plan.homes.size());
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    for (const auto& [id, offset, is_written] : plan.steps[step].kernel.arguments) {
      if (id == no_buffer) continue;
      if (!is_written && graph.nodes[id].is_given()) make_external(id);
      if (plan.homes[id].space == Space::external) continue;
      if (is_written) {
        const Index bytes =
            id < graph.size() ? graph.nodes[id].bytes() : scratch_bytes(graph.nodes[id - graph.size()]);
        request_for[id] = requests.size();
        requests.push_back({id, (bytes + alignment - 1) / alignment * alignment, step, step});
      }
      MemoryRequest& request = requests[request_for[id]];
      request.last = step + (request.bytes < large ? idle_steps : 0);
    }
  }
  plan.arena_bytes = pack(requests, 1, Space::arena, plan.homes);
}

// A step waits for the last to write what it touches, and before writing, for those that have read it since.
// Buffers that share memory share their offset.
void find_dependencies(Plan& plan) {
  struct Accesses {
    int writer = -1;
    std::vector<int> readers;
  };
  std::map<std::pair<Space, Index>, Accesses> memory;
  int products = 0;
  for (int number = 0; Step & step : plan.steps) {
    std::set<int, std::greater<>> after;
    const auto touch = [&](const Home& home, bool writes) {
      auto& [writer, readers] = memory[{home.space, home.offset}];
      if (writer >= 0) after.insert(writer);
      if (!writes) return readers.push_back(number);
      after.insert(readers.begin(), readers.end());
      readers.clear();
      writer = number;
    };
    for (const Argument& argument : step.kernel.arguments) {
      if (argument.buffer != no_buffer) touch(plan.homes[argument.buffer], argument.is_written);
    }
    if (step.product) {
      step.product->workspace = products++ % product_workspaces;
      touch({Space::scratch, step.product->workspace}, true);
    }
    step.after.assign(after.begin(), after.end());
    ++number;
  }
}

// The driver may spend a synchronisation on each edge. The work is quadratic, so a huge plan keeps them all.
void drop_implied_dependencies(std::vector<Step>& steps) {
  if (steps.size() > 20'000) return;
  std::vector<std::vector<Word>> ancestors;
  for (Step& step : steps) {
    std::vector<Word> known(ancestors.size() / 64 + 1);
    std::vector<int> needed;
    // Latest first.
    for (const int earlier : step.after) {
      const Word bit = Word{1} << earlier % 64;
      if ((known[earlier / 64] & bit) != 0) continue;
      needed.push_back(earlier);
      known[earlier / 64] |= bit;
      std::ranges::transform(ancestors[earlier], known, known.begin(), std::bit_or{});
    }
    step.after = std::move(needed);
    ancestors.push_back(std::move(known));
  }
}

}  // namespace

Plan make_plan(Graph graph, const Settings& settings, Numbers numbers) {
  Plan plan{.graph = lower(std::move(graph), settings)};
  const Fusion fusion = fuse(plan.graph, settings);
  for (int group = 0; group < std::ssize(fusion.groups); ++group)
    plan.steps.push_back(step_for(plan.graph, fusion, group, settings, numbers));
  plan.steps = in_order(std::move(plan.steps), fusion);
  assign_memory(plan);
  find_dependencies(plan);
  drop_implied_dependencies(plan.steps);
  return plan;
}

std::string to_string(const Plan& plan) {
  std::string text;
  std::vector<int> depths;
  for (const Step& step : plan.steps) {
    std::vector<std::string> names;
    names.reserve(step.nodes.size());
    for (const NodeId id : step.nodes) names.push_back(name_of(plan.graph.nodes[id].primitive));
    const Node& last = plan.graph.nodes[step.nodes.back()];
    const std::string where = step.product                  ? "cuBLAS"
                              : step.method == Method::host ? "on the host"
                                                            : fmt::format("{} blocks", step.kernel.blocks);
    text += fmt::format("{:4} after [{}]  {}{}  {}: {}\n", depths.size(), fmt::join(step.after, ", "),
                        name_of(last.dtype), to_string(last.shape), where, fmt::join(names, ", "));
    int depth = 1;
    for (const int earlier : step.after) depth = std::max(depth, depths[earlier] + 1);
    depths.push_back(depth);
  }
  return text + fmt::format("{} launches, {} on the longest path; {} bytes of arena\n", depths.size(),
                            depths.empty() ? 0 : std::ranges::max(depths), plan.arena_bytes);
}

}  // namespace orrery::cuda
