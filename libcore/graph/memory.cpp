// Decides where each result lives, so that a replay allocates nothing.

#include "graph/memory.hpp"

#include <map>

#include "graph/rows.hpp"

namespace orrery {

Index pack(const std::vector<MemoryRequest>& requests, Index rows, Space space, std::vector<Home>& homes) {
  constexpr Index cache_line = 64;
  struct Extent {
    Index offset;
    Index bytes;
  };
  std::multimap<int, Extent> busy_until;
  std::multimap<Index, Index> free_by_size;
  Index total = 0;
  for (const MemoryRequest& request : requests) {
    while (!busy_until.empty() && busy_until.begin()->first < request.first) {
      const Extent freed = busy_until.extract(busy_until.begin()).mapped();
      free_by_size.emplace_hint(free_by_size.lower_bound(freed.bytes), freed.bytes, freed.offset);
    }
    Extent extent{total, (request.bytes * rows + cache_line - 1) / cache_line * cache_line};
    const auto fit = free_by_size.lower_bound(extent.bytes);
    if (fit != free_by_size.end() && fit->first <= 2 * extent.bytes) {
      extent = {fit->second, fit->first};
      free_by_size.erase(fit);
    } else {
      // Buffers a whole number of pages apart would compete for the same few places in the first-level cache.
      total += extent.bytes + (extent.bytes % 4096 == 0 ? 5 * cache_line : 0);
    }
    busy_until.emplace(request.last, extent);
    homes[request.node] = {space, extent.offset};
  }
  return total;
}

namespace {

// The requests are for one row. Where a block would overflow the second-level cache, blocks are made shorter.
Index pack_scratch(Job& job, const std::vector<MemoryRequest>& requests, std::vector<Home>& homes) {
  constexpr Index budget = 1 << 20;
  const Index bytes = pack(requests, job.block_rows, Space::scratch, homes);
  const Index fitting =
      std::max(job.fewest_block_rows, budget * job.block_rows / std::max<Index>(bytes, 1) / 16 * 16);
  if (fitting >= job.block_rows) return bytes;
  job.block_rows = fitting;
  return pack(requests, job.block_rows, Space::scratch, homes);
}

void assign_externals(Plan& plan) {
  const auto add = [&](NodeId id) {
    if (plan.homes[id].space == Space::external) return;
    plan.homes[id] = {Space::external, std::ssize(plan.externals)};
    plan.externals.push_back(id);
  };
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    if (plan.graph.nodes[id].is_given()) add(id);
  }
  for (const Operand& output : plan.graph.outputs) add(output.node);
}

}  // namespace

void assign_memory(Plan& plan) {
  const Graph& graph = plan.graph;
  plan.homes.resize(graph.nodes.size());
  assign_externals(plan);

  const std::vector<Position> positions = positions_in(graph, plan.stages);
  std::vector<Position> last_read = positions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Operand& operand : graph.nodes[id].operands) {
      last_read[operand.node] = std::max(last_read[operand.node], positions[id]);
    }
  }

  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (graph.nodes[id].continues_partial()) last_read[graph.nodes[id].operands[2].node] = last_read[id];
  }

  std::vector<MemoryRequest> arena;
  for (Stage& stage : plan.stages) {
    for (Job& job : stage.jobs) {
      std::vector<MemoryRequest> scratch;
      for (const Step& step : job.steps) {
        for (const NodeId id : step.nodes) {
          const Position made = positions[id];
          const Position last = last_read[id];
          const Node& node = graph.nodes[id];
          if (plan.homes[id].space == Space::external || last == made || node.continues_partial()) continue;
          if (last.stage == made.stage) {
            scratch.push_back({id, node.bytes() / job.rows, made.step, last.step});
          } else {
            arena.push_back({id, node.bytes(), made.stage, last.stage});
          }
        }
      }
      plan.scratch_bytes = std::max(plan.scratch_bytes, pack_scratch(job, scratch, plan.homes));
    }
  }
  plan.arena_bytes = pack(arena, 1, Space::arena, plan.homes);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph.nodes[id].continues_partial()) plan.homes[id] = plan.homes[graph.nodes[id].operands[2].node];
  }
}

std::vector<bool> may_overwrite(const Plan& plan, std::span<const std::pair<NodeId, NodeId>> pairs) {
  const Graph& graph = plan.graph;
  const std::vector<Position> positions = positions_in(graph, plan.stages);
  const std::vector<std::vector<NodeId>> readers = readers_in(graph);
  std::vector<bool> is_output(graph.nodes.size());
  for (const Operand& output : graph.outputs) is_output[output.node] = true;

  // Each element of the input must be read for the last time before it is written.
  const auto is_done_in_time = [&](NodeId reader, NodeId input, NodeId output) {
    const Position read = positions[reader];
    const Position write = positions[output];
    if (!read.shares_job_with(write)) return read.stage < write.stage;
    if (read.step > write.step) return false;
    const Node& node = graph.nodes[reader];
    const NodeId kernel = plan.stages[write.stage].jobs[write.job].steps[write.step].nodes[0];
    const bool same_kernel = read.step == write.step;
    if (same_kernel && (reader > output || !graph.nodes[kernel].is<Map>())) return false;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (node.operands[i].node != input) continue;
      const bool safe = same_kernel ? node.operands[i].layout.covers(graph.nodes[input].size())
                                    : rows_line_up(graph, node, i);
      if (!safe) return false;
    }
    return true;
  };

  std::vector<bool> allowed;
  for (const auto& [input, output] : pairs) {
    allowed.push_back(!is_output[input] && std::ranges::all_of(readers[input], [&](NodeId reader) {
      return is_done_in_time(reader, input, output);
    }));
  }
  return allowed;
}

}  // namespace orrery
