#pragma once

// What the trace makes of a node before it records it. Taking a tensor apart and putting it together again
// then costs nothing, and neither do the derivatives of that.

#include <optional>

#include "graph/graph.hpp"

namespace orrery {

// Rewrites the node as a cheaper one, if there is one. It has the same elements, but perhaps another shape.
void simplify(const Graph& graph, Node& node);

// An earlier value that the node only repeats.
std::optional<Operand> repeated_value(const Graph& graph, const Node& node);

}  // namespace orrery
