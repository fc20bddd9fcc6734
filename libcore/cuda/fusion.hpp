#pragma once

#include "cuda/method.hpp"

namespace orrery::cuda {

// One launch. In a fused kernel the nodes have one size, and each thread or team finds the same element of
// them all. Other methods have one node.
struct Group {
  Method method = Method::element;
  std::vector<NodeId> nodes;
  Team team;
  // How many launches must follow it.
  int depth = 0;
};

struct Fusion {
  std::vector<Group> groups;
  // By node.
  std::vector<int> group_of;
  std::vector<bool> is_stored;

  // Otherwise the group computes the node afresh wherever it reads it.
  bool is_loaded_by(int group, NodeId id) const {
    return is_stored[id] && groups[group_of[id]].depth > groups[group].depth;
  }
};

// The groups come in no particular order, and none depends on itself through another.
Fusion fuse(const Graph& graph, const Settings& settings);

}  // namespace orrery::cuda
