#include "graph/program.hpp"

#include <unordered_map>
#include <utility>

#include "cuda/program.hpp"
#include "graph/emit.hpp"

namespace orrery {
namespace {

bool can_give_up_buffer(const Tensor& input) {
  const TensorBody& body = input.body();
  return (input.is_shared_by(1) || input.is_shared_by(2)) && body.storage.use_count() == 1 &&
         body.layout.covers(body.storage->bytes() / size_of(body.dtype));
}

std::byte* first_element(const Tensor& x) {
  const TensorBody& body = x.body();
  if (!body.storage)
    throw Error("an op used a traced tensor that is not one of its inputs; pass it as an input");
  return body.first_element();
}

}  // namespace

Program::Program(Graph graph, const std::vector<int>& replaced, bool flush_denormals)
    : executable_(make_plan(std::move(graph)), flush_denormals), reuse_(executable_.plan().externals.size()) {
  const Plan& plan = executable_.plan();
  std::unordered_map<int, NodeId> input_nodes;
  for (const NodeId id : plan.externals) {
    if (const auto* input = std::get_if<Input>(&plan.graph.nodes[id].primitive))
      input_nodes[input->index] = id;
  }
  std::vector<std::pair<NodeId, NodeId>> pairs;
  for (std::size_t i = 0; i < replaced.size(); ++i) {
    const NodeId output = plan.graph.outputs[i].node;
    const auto input = input_nodes.find(replaced[i]);
    Reuse& reuse = reuse_[plan.homes[output].offset];
    if (input == input_nodes.end() || reuse.input >= 0) continue;
    const Node& before = plan.graph.nodes[input->second];
    const Node& after = plan.graph.nodes[output];
    if (after.is_given() || after.partial || after.dtype != before.dtype || after.size() != before.size())
      continue;
    reuse.input = replaced[i];
    pairs.emplace_back(input->second, output);
  }
  const std::vector<bool> allowed = may_overwrite(plan, pairs);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    reuse_[plan.homes[pairs[i].second].offset].in_place = allowed[i];
}

std::unique_ptr<Program::Memory> Program::take_memory() const {
  const std::scoped_lock lock(mutex_);
  if (!idle_.empty()) {
    std::unique_ptr<Memory> memory = std::move(idle_.back());
    idle_.pop_back();
    return memory;
  }
  return std::make_unique<Memory>(executable_.plan());
}

void Program::bind(Memory& memory, std::span<Tensor> inputs, bool may_reuse) const {
  const Plan& plan = executable_.plan();
  // Results come first, before the buffers hold more handles to the inputs.
  for (std::size_t i = reuse_.size(); i-- > 0;) {
    const Node& node = plan.graph.nodes[plan.externals[i]];
    Tensor& buffer = memory.buffers[i];
    if (const auto* input = std::get_if<Input>(&node.primitive)) {
      buffer = dense(inputs[input->index]);
    } else if (const auto* constant = std::get_if<Constant>(&node.primitive)) {
      if (buffer.defined()) continue;
      buffer = constant->value;
    } else {
      const auto [replaced, in_place] = reuse_[i];
      // The copy that a view needs, such as the zeros that moments start from, can take the result too.
      if (replaced >= 0 && !inputs[replaced].body().layout.is_dense())
        inputs[replaced] = dense(inputs[replaced]);
      if (may_reuse && replaced >= 0 && can_give_up_buffer(inputs[replaced])) {
        // An input that is still being read when its successor is written serves the next replay instead.
        buffer = in_place ? inputs[replaced] : std::exchange(memory.spares[i], inputs[replaced]);
      }
      const bool is_free = buffer.defined() &&
                           (in_place || (buffer.is_shared_by(1) && buffer.body().storage.use_count() == 1));
      if (!is_free) buffer = blank_tensor(node.shape, node.dtype).tensor;
    }
    memory.workspace.set_external(i, first_element(buffer));
  }
}

void Program::run(std::span<Tensor> inputs, Tensors& outputs) const {
  std::unique_ptr<Memory> memory = take_memory();
  bind(*memory, inputs, true);
  executable_.run(memory->workspace);
  const Plan& plan = executable_.plan();
  for (const Operand& output : plan.graph.outputs) {
    const Tensor& buffer = memory->buffers[plan.homes[output.node].offset];
    Layout view = output.layout;
    view.offset += buffer.body().layout.offset;
    outputs.push_back(with_layout(buffer, view));
  }
  for (std::size_t i = 0; i < plan.externals.size(); ++i) {
    if (!plan.graph.nodes[plan.externals[i]].is<Constant>()) memory->buffers[i] = {};
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(memory));
}

std::string Program::describe(std::span<Tensor> inputs) const {
  const std::unique_ptr<Memory> memory = take_memory();
  bind(*memory, inputs, false);
  // The first run warms the caches; the least of the rest is the one least disturbed.
  std::vector<double> least = executable_.profile(memory->workspace);
  for (int repeat = 0; repeat < 4; ++repeat) {
    std::ranges::transform(least, executable_.profile(memory->workspace), least.begin(),
                           [](double a, double b) { return std::min(a, b); });
  }
  return to_string(executable_.plan(), least);
}

Tensors run_once(Graph graph) {
  if (cuda::has_gpu_constant(graph)) return cuda::run_once(std::move(graph));
  Tensors outputs;
  Program(std::move(graph), {}, false).run({}, outputs);
  return outputs;
}

}  // namespace orrery
