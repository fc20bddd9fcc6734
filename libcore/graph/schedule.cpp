// Puts nodes into stages and jobs, with as few joins between heavy stages as their dependencies allow.

#include <limits>
#include <map>
#include <numeric>

#include "graph/passes.hpp"
#include "graph/plan.hpp"
#include "graph/rows.hpp"

namespace orrery {
namespace {

// When a node runs. The high half counts rounds. Within a round, light nodes that heavy ones wait for (random
// keys, learning rates) come first, in stages too cheap to be threaded; all the rest share the round's last
// stage.
using Time = std::int64_t;
constexpr Time end_of_round = 0xFFFFFFFF;
constexpr Time never = std::numeric_limits<Time>::max();

bool is_heavy(const Node& node) { return node.size() > 512 || cost_of(node) > 100; }

// A user's kernel may itself use tensors and threads, so it shares no thread's scratch with other nodes.
bool can_share_job(const Graph& graph, const Node& node, std::size_t operand) {
  return !node.is<Opaque>() && !graph.nodes[node.operands[operand].node].is<Opaque>() &&
         rows_line_up(graph, node, operand);
}

// Calls `visit(source, can_share)` for each operand that has to be computed.
template <class Visit>
void for_each_source(const Graph& graph, NodeId id, Visit visit) {
  const Node& node = graph.nodes[id];
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    const NodeId source = node.operands[i].node;
    if (!graph.nodes[source].is_given()) visit(source, can_share_job(graph, node, i));
  }
}

std::vector<Time> earliest_times(const Graph& graph) {
  std::vector<bool> awaited(graph.nodes.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!awaited[id] && !is_heavy(graph.nodes[id])) continue;
    for (const Operand& operand : graph.nodes[id].operands) awaited[operand.node] = true;
  }
  std::vector<Time> times(graph.nodes.size());
  Time outside_code_is_free = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for_each_source(graph, id, [&](NodeId source, bool can_share) {
      times[id] = std::max(times[id], times[source] + (can_share ? 0 : 1));
    });
    // Outside code may not be thread-safe, so no two calls of it share a stage.
    if (graph.nodes[id].is<Opaque>()) times[id] = std::max(times[id], outside_code_is_free);
    if (is_heavy(graph.nodes[id]) || !awaited[id]) times[id] |= end_of_round;
    if (graph.nodes[id].is<Opaque>()) outside_code_is_free = times[id] + 1;
  }
  return times;
}

// A node whose operands are stored anyway, such as a slope or the decay of an optimiser's moments, moves to
// the job of its first reader. Its result then never has to leave the cache.
void delay_until_read(const Graph& graph, std::vector<Time>& times) {
  std::vector<bool> is_stored(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for_each_source(graph, id, [&](NodeId source, bool) {
      if (times[source] < times[id]) is_stored[source] = true;
    });
  }
  std::vector<bool> movable(graph.nodes.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    bool free = node.is<Map>() || node.is<Uniform>() || node.is<Gather>() ||
                (!node.partial && (node.is<Reduce>() || node.is<Matmul>()));
    for_each_source(graph, id, [&](NodeId source, bool) {
      free = free && (times[source] < times[id] || movable[source] || (is_stored[source] && node.is<Map>()));
    });
    movable[id] = free;
  }
  std::vector<Time> first_shared(graph.nodes.size(), never);
  std::vector<Time> first_unshared(graph.nodes.size(), never);
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (movable[id] && first_shared[id] < first_unshared[id]) times[id] = first_shared[id];
    for_each_source(graph, id, [&](NodeId source, bool can_share) {
      Time& first = (can_share ? first_shared : first_unshared)[source];
      first = std::min(first, times[id]);
    });
  }
}

// For each node, one node that stands for its job (union-find).
std::vector<NodeId> job_leaders(const Graph& graph, const std::vector<Time>& times) {
  std::vector<NodeId> leaders(graph.nodes.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto find = [&](NodeId id) {
    while (leaders[id] != id) id = leaders[id] = leaders[leaders[id]];
    return id;
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    for_each_source(graph, id, [&](NodeId source, bool) {
      if (times[source] == times[id]) leaders[find(id)] = find(source);
    });
  }
  // Nodes that take the same rows of a matrix share a job too, so that it is fetched once.
  std::map<std::tuple<NodeId, Time, Index>, NodeId> first_readers;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.rows == 1 || !(node.is<Matmul>() || node.is<Map>())) continue;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const NodeId source = node.operands[i].node;
      if (!graph.nodes[source].is_given() || graph.nodes[source].bytes() <= large_matrix_bytes ||
          !rows_line_up(graph, node, i))
        continue;
      const NodeId first = first_readers.try_emplace({source, times[id], node.rows}, id).first->second;
      leaders[find(id)] = find(first);
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) leaders[id] = find(id);
  return leaders;
}

// Blocks aim to stay in the first-level cache, but a product needs enough rows to pay for reading its right
// operand.
void choose_block_rows(const Graph& graph, Job& job) {
  constexpr Index block_bytes = 24 << 10;
  Index widest = 1;
  Index largest_matrix = 0;
  for (const Step& step : job.steps) {
    const Node& node = graph.nodes[step.nodes[0]];
    const Index elements = node.partial ? node.operands[0].layout.shape.elements() : node.size();
    widest = std::max(widest, elements / job.rows * size_of(node.dtype));
    if (node.is<Matmul>() && node.operands[0].layout.shape[0] == 1) {
      const Index matrix = node.partial ? node.shape[1] : node.operands[1].layout.shape.elements();
      largest_matrix = std::max(largest_matrix, matrix * size_of(node.dtype));
    }
  }
  Index rows = (job.steps.size() == 1 ? 8 : 1) * block_bytes / widest;
  if (largest_matrix > 0)
    rows = std::max<Index>(rows, largest_matrix > (2 << 20) ? 384 : largest_matrix > (64 << 10) ? 192 : 96);
  const Index longest = job.parts > 0 ? (job.rows + job.parts - 1) / job.parts : job.rows;
  // 48 is a whole number of register tiles and of vectors.
  job.block_rows = longest <= rows * 3 / 2 ? longest : rows >= 96 ? rows / 48 * 48 : std::max<Index>(1, rows);
  job.fewest_block_rows = largest_matrix > large_matrix_bytes ? job.block_rows : 32;
}

}  // namespace

std::vector<Stage> schedule(const Graph& graph) {
  std::vector<Time> times = earliest_times(graph);
  delay_until_read(graph, times);
  const std::vector<NodeId> leaders = job_leaders(graph, times);

  std::map<Time, std::map<NodeId, Job>> jobs_by_time;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is_given()) continue;
    Job& job = jobs_by_time[times[id]][leaders[id]];
    job.steps.push_back({{id}});
    job.rows = node.rows;
    job.cost += cost_of(node);
    if (node.partial) job.parts = node.shape[0];
  }
  std::vector<Stage> stages;
  for (auto& [time, jobs] : jobs_by_time) {
    Stage& stage = stages.emplace_back();
    for (auto& [leader, job] : jobs) {
      choose_block_rows(graph, job);
      stage.jobs.push_back(std::move(job));
    }
  }
  return stages;
}

}  // namespace orrery
