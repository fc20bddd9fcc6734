#include "cpu/eager.hpp"

#include <optional>

#include "cpu/copy.hpp"
#include "cpu/executable.hpp"
#include "cpu/loops.hpp"
#include "graph/program.hpp"
#include "graph/rows.hpp"
#include "graph/trace.hpp"

namespace orrery::cpu {
namespace {

// Planning takes a few microseconds, so only work that threads would shorten by more gets a plan.
constexpr double least_planned_cost = 2 * least_threaded_cost;

Tensor run_planned(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape,
                   Dtype dtype) {
  Recording recording;
  const Tensor result = recording->record(primitive, operands, shape, dtype);
  return run_once(recording.finish({&result, 1}))[0];
}

// Goes straight to the loop, with no kernel to build. False if an operand needs a copy that is too large for
// the stack.
bool run_loop(MapOp op, std::span<const Tensor> operands, const BlankTensor& result) {
  LoopArguments arguments{result.tensor.size(), result.bytes.data(), {}, 0};
  alignas(64) std::array<std::array<std::byte, 4096>, 3> copies;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const TensorBody& body = operands[i].body();
    arguments.operands[i] = body.first_element();
    if (body.layout.shape.elements() == arguments.count && body.layout.is_dense()) continue;
    if (body.layout.is_uniform()) {
      arguments.uniform |= 1U << i;
      continue;
    }
    if (arguments.count * size_of(body.dtype) > std::ssize(copies[i])) return false;
    std::byte* const buffer = body.storage->data();
    copy_range(copies[i].data(), Block{&buffer}, {.slot = 0, .element_size = size_of(body.dtype)},
               body.layout.broadcast(result.tensor.shape()).collapsed(), 0, arguments.count);
    arguments.operands[i] = copies[i].data();
  }
  loop_for(op, operands.back().dtype(), result.tensor.dtype())(arguments);
  return true;
}

}  // namespace

Tensor run_now(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape,
               Dtype dtype) {
  const auto* map = std::get_if<Map>(&primitive);
  std::optional<BlankTensor> result;
  if (map != nullptr) {
    if (cost_of(map->op, shape.elements(), dtype) > least_planned_cost / 4) {
      return run_planned(primitive, operands, shape, dtype);
    }
    result = blank_tensor(shape, dtype);
    if (run_loop(map->op, operands, *result)) return std::move(result->tensor);
  }

  // Reused, since allocating these would take longer than a small op. A user's kernel may come back here
  // meanwhile.
  struct Lists {
    std::vector<Operand> operands;
    std::vector<Place> places;
    std::vector<std::byte*> slots;
  };
  thread_local Lists kept;
  Lists lists = std::move(kept);
  Node node{primitive, std::move(lists.operands), shape, dtype};
  node.operands.clear();
  lists.places.clear();
  lists.slots.clear();
  const auto add_buffer = [&](std::byte* data, Dtype element) {
    const auto id = static_cast<NodeId>(lists.slots.size());
    lists.slots.push_back(data);
    lists.places.push_back({.slot = id, .element_size = size_of(element)});
    return id;
  };
  for (const Tensor& x : operands) {
    const TensorBody& body = x.body();
    node.operands.push_back({add_buffer(body.storage->data(), body.dtype), body.dtype,
                             map != nullptr ? body.layout.broadcast(shape) : body.layout});
  }
  if (!result) {
    if (cost_of(node) > least_planned_cost) return run_planned(primitive, operands, shape, dtype);
    result = blank_tensor(shape, dtype);
  }
  const NodeId id = add_buffer(result->bytes.data(), dtype);
  const Node* const only = &node;
  make_kernel({{&only, 1}, {&id, 1}, lists.places})(Block{lists.slots.data()});
  lists.operands = std::move(node.operands);
  kept = std::move(lists);
  return std::move(result->tensor);
}

}  // namespace orrery::cpu
