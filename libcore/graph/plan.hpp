#pragma once

// A graph made ready to replay on the CPU: what runs when, and where each result lives.

#include <span>
#include <string>

#include "graph/graph.hpp"

namespace orrery {

// One kernel: a single node, a chain of elementwise nodes, or a matmul with its elementwise epilogue.
struct Step {
  std::vector<NodeId> nodes;
};

// Steps whose rows line up. Any thread can take a block of rows through all of them.
struct Job {
  std::vector<Step> steps;
  Index rows = 1;
  Index block_rows = 1;
  Index fewest_block_rows = 1;
  // If there are partial reductions, the rows are cut into exactly this many parts; otherwise 0, and any cut
  // will do.
  Index parts = 0;
  double cost = 0;
};

// Jobs that do not depend on each other. Threads join between stages, and nowhere else.
struct Stage {
  std::vector<Job> jobs;
};

enum class Space : std::uint8_t {
  registers,  // never leaves its kernel
  scratch,    // never leaves its job, so each thread needs room for one block
  arena,      // passes between stages
  external,   // an input, a constant or an output, with a buffer of its own
};

struct Home {
  Space space = Space::registers;
  // In bytes, or the index into `Plan::externals`.
  Index offset = 0;
};

struct Plan {
  Graph graph;
  std::vector<Stage> stages;
  std::vector<Home> homes;
  std::vector<NodeId> externals;
  Index arena_bytes = 0;
  Index scratch_bytes = 0;
};

inline constexpr std::size_t max_chain_length = 96;
inline constexpr std::size_t max_epilogue_length = 6;

Plan make_plan(Graph graph);

// The phases of `make_plan`. Jobs come out of `schedule` with one node a step.
std::vector<Stage> schedule(const Graph& graph);
void fuse(const Graph& graph, std::vector<Stage>& stages);
void assign_memory(Plan& plan);

// Where a node runs.
struct Position {
  int stage = -1;
  int job = -1;
  int step = -1;

  bool shares_job_with(const Position& other) const { return stage == other.stage && job == other.job; }
  auto operator<=>(const Position&) const = default;
};
std::vector<Position> positions_in(const Graph& graph, const std::vector<Stage>& stages);

// For each node, those that read it, in order.
std::vector<std::vector<NodeId>> readers_in(const Graph& graph);

// For each pair (input, output) of nodes: whether the output may be written over the input's buffer.
std::vector<bool> may_overwrite(const Plan& plan, std::span<const std::pair<NodeId, NodeId>> pairs);

// One line a kernel. `microseconds` holds a time for each step in order, or nothing.
std::string to_string(const Plan& plan, std::span<const double> microseconds = {});

}  // namespace orrery
