#pragma once

#include "graph/graph.hpp"

namespace orrery {

// Keeps the nodes that the outputs need.
Graph remove_dead_nodes(Graph graph);

// Sets every node's rows. A reduction or product that sums over a long leading axis becomes a partial one,
// which shares the rows of the nodes before it, and a small reduction that joins the parts in a fixed order.
Graph divide_into_rows(Graph graph);

}  // namespace orrery
