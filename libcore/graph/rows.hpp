#pragma once

// How a node's work divides into rows. Nodes whose rows line up can run one after another on a block of rows
// that stays in the cache, on one thread, with no join between them.

#include "graph/graph.hpp"

namespace orrery {

// The number of rows into which the node's kernel can cut its result.
Index natural_rows(const Node& node);

// Cut into `rows` equal shares in row-major order, each share of the view lies in the same share of its
// buffer.
bool stays_in_rows(const Layout& view, Index buffer_size, Index rows);

// Row r of `node` needs only row r of the node behind that operand.
bool rows_line_up(const Graph& graph, const Node& node, std::size_t operand);

// How many partial results a reduction over `rows` keeps. It depends on nothing else, so neither does the
// rounding.
Index partial_count(Index rows);

// A rough time for the whole node on one core, in nanoseconds.
double cost_of(const Node& node);
double cost_of(MapOp op, Index elements, Dtype dtype);

}  // namespace orrery
