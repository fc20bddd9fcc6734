#pragma once

// A graph made ready for the GPU: its launches, what each waits for, and where each result lives.

#include "cuda/code.hpp"
#include "cuda/method.hpp"
#include "graph/plan.hpp"

namespace orrery::cuda {

struct Step {
  Method method;
  std::vector<NodeId> nodes;
  // A product or a user's kernel has only the arguments: its operands, in the order of the call, and its
  // result.
  KernelSource kernel;
  std::optional<Product> product;
  // Earlier steps, none of which another implies.
  std::vector<int> after;
};

struct Plan {
  Graph graph;
  std::vector<Step> steps;
  // By buffer. A result that is in neither the arena nor the externals never reaches memory.
  std::vector<Home> homes;
  std::vector<NodeId> externals;
  Index arena_bytes = 0;
};

Plan make_plan(Graph graph, const Settings& settings, Numbers numbers);

// One line a launch.
std::string to_string(const Plan& plan);

}  // namespace orrery::cuda
