#pragma once

#include "cuda/code.hpp"
#include "cuda/fusion.hpp"

namespace orrery::cuda {

// A constant that a fused kernel takes as a number rather than from memory.
bool is_plain_number(const Node& node);

KernelSource fused_kernel(const Graph& graph, const Fusion& fusion, int group, Numbers numbers);

// The working memory that a routine needs besides its result, as the buffer numbered `scratch_of`.
Index scratch_bytes(const Node& node);
inline NodeId scratch_of(const Graph& graph, NodeId id) { return graph.size() + id; }

KernelSource routine_kernel(const Graph& graph, NodeId id, Numbers numbers);

}  // namespace orrery::cuda
