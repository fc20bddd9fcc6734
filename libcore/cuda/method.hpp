#pragma once

// How the GPU computes each node.

#include <optional>

#include <orrery/core/cuda.hpp>

#include "cuda/driver.hpp"
#include "graph/graph.hpp"

namespace orrery::cuda {

enum class Method : std::uint8_t {
  given,    // an input or a constant
  element,  // any element can be found alone, as an expression inside any kernel
  fold,     // the same, by combining many terms: reductions, small products and short scatters
  product,  // cuBLAS
  routine,  // a kernel of its own, whose elements depend on each other
  host,     // a user's kernel, between a download and an upload
};

Method method_of(const Node& node, const Settings& settings);

// The threads of a block that share the terms of one element.
struct Team {
  int size = 1;
  // Whether they are neighbours. Otherwise neighbours have different elements. Either way, neighbours should
  // read neighbouring memory.
  bool adjacent = false;

  bool operator==(const Team&) const = default;
};

// A partial node is [parts, elements], and each part takes `span` of the terms. Others have one part.
struct Fold {
  MapOp op;
  Index length;
  Index parts;
  Index span;
  Team team;
};

Fold fold_of(const Node& node);

// The call for a row-major Matmul, with its operands exchanged. Nothing if cuBLAS cannot read their layouts.
std::optional<Product> product_of(const Node& node, const Settings& settings);

// An equal graph in which every node suits its method: long folds are split into parts and a join, products
// have operands that cuBLAS can read, joins have few pieces, and argmax has the maximum as a second operand.
Graph lower(Graph graph, const Settings& settings);

}  // namespace orrery::cuda
