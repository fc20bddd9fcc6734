#pragma once

#include <span>
#include <unordered_map>

#include "graph/graph.hpp"
#include "tensor/body.hpp"
#include "tensor/transform_scope.hpp"

namespace orrery {

// A graph that is being recorded. Equal nodes are recorded once.
class Trace : public std::enable_shared_from_this<Trace> {
 public:
  explicit Trace(Tag tag) : tag_(tag) {}

  // Of two nested traces, the inner has the higher tag. It records, and sees the outer one's tensors as
  // constants.
  Tag tag() const { return tag_; }

  Tensor input(int index, const Shape& shape, Dtype dtype);
  // A traced tensor with the value of `x`, so that ops on it are recorded rather than run.
  Tensor capture(const Tensor& x);
  Tensor record(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape,
                Dtype dtype);

  // The whole result of a node.
  Tensor result_of(NodeId id);
  void require_open() const;

 private:
  friend class Recording;

  Operand operand_for(const Tensor& x);
  NodeId add(Node&& node);
  Tensor view(const Operand& operand);

  Tag tag_;
  bool open_ = true;
  Graph graph_;
  std::unordered_multimap<std::size_t, NodeId> nodes_by_hash_;
};

// Owns a trace, and closes it however its scope ends.
class Recording {
 public:
  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  Trace* operator->() const { return trace_.get(); }
  // The nodes that `outputs` need.
  Graph finish(std::span<const Tensor> outputs);

 private:
  TransformScope scope_;
  std::shared_ptr<Trace> trace_ = std::make_shared<Trace>(scope_.tag());
};

}  // namespace orrery
