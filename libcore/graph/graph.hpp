#pragma once

#include <vector>

#include "graph/primitive.hpp"
#include "tensor/layout.hpp"

namespace orrery {

using NodeId = int;

// A view of a node's result.
struct Operand {
  NodeId node;
  Dtype dtype;
  Layout layout;

  bool operator==(const Operand&) const = default;
};

// One primitive applied to operands. Its result is a dense buffer.
struct Node {
  Primitive primitive;
  std::vector<Operand> operands;
  Shape shape;
  Dtype dtype;

  // A kernel can do any range of the node's `rows`, which are equal shares of its result.
  Index rows = 1;
  // A partial reduction takes rows of its operands instead, and combines each part of them into one slice of
  // its result.
  bool partial = false;

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(primitive);
  }
  bool is_given() const { return is<Input>() || is<Constant>(); }
  // A partial product with a third operand adds to that earlier one, in its buffer.
  bool continues_partial() const { return partial && operands.size() == 3; }
  Index size() const { return shape.elements(); }
  Index bytes() const { return size() * size_of(dtype); }

  bool operator==(const Node&) const = default;
};

// Nodes come after their operands.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Operand> outputs;

  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
};

}  // namespace orrery
