#include "graph/trace.hpp"

#include <algorithm>

#include "graph/emit.hpp"
#include "graph/passes.hpp"
#include "graph/simplify.hpp"

namespace orrery {
namespace {

std::size_t hash_of(const Constant& constant) {
  const TensorBody& body = constant.value.body();
  if (!body.storage) return body.id;
  if (constant.value.size() != 1 || body.is_on_gpu()) return std::hash<const void*>{}(body.storage.get());
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(body.storage->data()), static_cast<std::size_t>(size_of(body.dtype))});
}

std::size_t hash_of(const Node& node) {
  if (const auto* constant = std::get_if<Constant>(&node.primitive)) return hash_of(*constant);
  std::size_t hash = node.primitive.index();
  const auto mix = [&](Index value) { hash = (hash ^ static_cast<std::size_t>(value)) * 0x100000001B3; };
  if (const auto* input = std::get_if<Input>(&node.primitive)) mix(input->index);
  for (const Operand& operand : node.operands) {
    mix(operand.node);
    mix(operand.layout.offset);
  }
  return hash;
}

}  // namespace

void Trace::require_open() const {
  if (!open_) {
    throw Error(
        "a tensor from inside a compiled function was used after its trace ended; return it from the "
        "function "
        "instead of storing it");
  }
}

Tensor Trace::input(int index, const Shape& shape, Dtype dtype) {
  return result_of(add({Input{index}, {}, shape, dtype}));
}

Tensor Trace::capture(const Tensor& x) { return view(operand_for(x)); }

Tensor Trace::record(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape,
                     Dtype dtype) {
  require_open();
  Node node{primitive, {}, shape, dtype};
  node.operands.reserve(operands.size());
  for (const Tensor& x : operands) {
    node.operands.push_back(operand_for(x));
    if (node.is<Map>()) node.operands.back().layout = node.operands.back().layout.broadcast(shape);
  }
  if (const std::optional<Operand> same = repeated_value(graph_, node)) return view(*same);
  simplify(graph_, node);
  return view({add(std::move(node)), dtype, Layout::dense(shape)});
}

Tensor Trace::result_of(NodeId id) {
  require_open();
  return view({id, graph_.nodes[id].dtype, Layout::dense(graph_.nodes[id].shape)});
}

Tensor Trace::view(const Operand& operand) {
  return make_tensor(
      {.layout = operand.layout, .dtype = operand.dtype, .trace = shared_from_this(), .id = operand.node});
}

Operand Trace::operand_for(const Tensor& x) {
  const TensorBody& body = x.body();
  if (body.trace.get() == this) return {body.id, body.dtype, body.layout};
  if (body.level)
    throw Error("a traced function used a tensor from a derivative that is outside it or has ended");
  const Tensor whole = body.trace
                           ? body.trace->result_of(body.id)
                           : with_layout(x, Layout::dense({body.storage->bytes() / size_of(body.dtype)}));
  return {add({Constant{whole}, {}, whole.shape(), body.dtype}), body.dtype, body.layout};
}

NodeId Trace::add(Node&& node) {
  const std::size_t hash = hash_of(node);
  const auto [first, last] = nodes_by_hash_.equal_range(hash);
  const auto twin =
      std::find_if(first, last, [&](const auto& entry) { return graph_.nodes[entry.second] == node; });
  if (twin != last) return twin->second;
  nodes_by_hash_.emplace(hash, graph_.size());
  graph_.nodes.push_back(std::move(node));
  return graph_.size() - 1;
}

Recording::~Recording() {
  trace_->open_ = false;
  trace_->graph_ = {};
  trace_->nodes_by_hash_ = {};
}

Graph Recording::finish(std::span<const Tensor> outputs) {
  for (const Tensor& output : outputs) trace_->graph_.outputs.push_back(trace_->operand_for(output));
  trace_->open_ = false;
  return remove_dead_nodes(std::move(trace_->graph_));
}

}  // namespace orrery
