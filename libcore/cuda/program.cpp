#include "cuda/program.hpp"

#include <cstdio>
#include <cstdlib>

#include "cpu/eager.hpp"
#include "cuda/compiler.hpp"
#include "cuda/device.hpp"
#include "graph/emit.hpp"
#include "graph/trace.hpp"

namespace orrery::cuda {
namespace {

// The first that nothing else refers to, or else a new one in place of the older.
std::shared_ptr<Storage> take_free(std::array<std::shared_ptr<Storage>, 2>& buffers, Index bytes) {
  for (const auto& buffer : buffers) {
    if (buffer.use_count() == 1) return buffer;
  }
  buffers[1] = std::move(buffers[0]);
  return buffers[0] = std::make_shared<Storage>(bytes, Device::cuda);
}

// The arguments are the operands, which are dense, and then the result.
void run_on_host(const Node& node, std::span<const Word> arguments) {
  throw_any_fault();
  Tensors operands;
  for (const Operand& operand : node.operands) {
    const auto [x, bytes] = blank_tensor(operand.layout.shape, operand.dtype);
    if (!bytes.empty()) driver().download(bytes.data(), arguments[operands.size()], std::ssize(bytes));
    operands.push_back(x);
  }
  const Tensor result = cpu::run_now(node.primitive, operands, node.shape, node.dtype);
  driver().upload(arguments.back(), result.body().first_element(), node.bytes());
}

}  // namespace

bool has_gpu_constant(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.is<Constant>() && std::get<Constant>(node.primitive).value.body().is_on_gpu();
  });
}

Program::Program(Graph graph, Numbers numbers) {
  for (const Node& node : graph.nodes) {
    if (node.is<Constant>() && !std::get<Constant>(node.primitive).value.body().storage)
      throw Error("an op used a traced tensor that is not one of its inputs; pass it as an input");
  }
  plan_ = make_plan(std::move(graph), settings(), numbers);

  if (numbers == Numbers::built_in && std::getenv("ORRERY_CUDA_PLANS") != nullptr)
    std::fputs(describe().c_str(), stderr);

  std::vector<std::string> texts;
  for (const Step& step : plan_.steps) {
    if (!step.kernel.text.empty()) texts.push_back(step.kernel.text);
    can_fault_ = can_fault_ || step.kernel.can_fault;
    needs_host_ = needs_host_ || step.method == Method::host;
  }
  const std::vector<void*> functions = functions_for(texts);
  for (auto next = functions.begin(); const Step& step : plan_.steps)
    functions_.push_back(step.kernel.text.empty() ? nullptr : *next++);
  for (const NodeId id : plan_.externals) {
    const auto* constant = std::get_if<Constant>(&plan_.graph.nodes[id].primitive);
    constants_.push_back(constant == nullptr                  ? Tensor()
                         : constant->value.body().is_on_gpu() ? constant->value
                                                              : transfer(constant->value));
  }
}

std::unique_ptr<Program::Memory> Program::take_memory() const {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    auto memory = std::make_unique<Memory>();
    memory->arena = std::make_shared<Storage>(plan_.arena_bytes, Device::cuda);
    memory->buffers.resize(plan_.externals.size());
    return memory;
  }
  std::unique_ptr<Memory> memory = std::move(idle_.back());
  idle_.pop_back();
  return memory;
}

// No input is ever overwritten, so steps need not wait for its readers, and a fault leaves it whole.
Tensor Program::buffer_for(std::size_t external, std::span<const Tensor> inputs, Memory& memory) const {
  if (constants_[external].defined()) return constants_[external];
  const Node& node = plan_.graph.nodes[plan_.externals[external]];
  const auto* input = std::get_if<Input>(&node.primitive);
  Tensor given = input == nullptr ? Tensor() : dense(inputs[input->index]);
  if (given.defined() && given.body().is_on_gpu()) return given;
  Tensor buffer =
      make_tensor({Layout::dense(node.shape), node.dtype, take_free(memory.buffers[external], node.bytes())});
  if (given.defined() && node.size() > 0)
    driver().upload(address_of(buffer), given.body().first_element(), node.bytes());
  return buffer;
}

// The addresses are those of the externals and then that of the arena.
std::vector<Task> Program::tasks_at(const std::vector<Word>& addresses) const {
  std::vector<Task> tasks;
  tasks.reserve(plan_.steps.size());
  for (const Step& step : plan_.steps) {
    Task task{Launch{functions_[tasks.size()], step.kernel.blocks}, {}, step.after};
    if (step.product) task.work = *step.product;
    for (const Argument& argument : step.kernel.arguments) {
      task.arguments.push_back(argument.word);
      if (argument.buffer == no_buffer) continue;
      const auto [space, offset] = plan_.homes[argument.buffer];
      task.arguments.back() +=
          space == Space::external ? addresses[offset] : addresses[plan_.externals.size()] + offset;
    }
    tasks.push_back(std::move(task));
  }
  return tasks;
}

// A graph holds its addresses, so there is one for each set of them that comes up a second time. The first
// time launches the tasks one by one, which also lets cuBLAS load its kernels outside a capture.
void Program::queue(std::vector<Word> addresses, std::list<Variant>& variants) const {
  constexpr std::size_t most_variants = 24;
  addresses.push_back(driver().pool_generation());
  const auto known = std::ranges::find(variants, addresses, &Variant::addresses);
  if (known == variants.end()) {
    driver().launch(tasks_at(addresses));
    variants.push_front({std::move(addresses)});
    if (variants.size() > most_variants) variants.pop_back();
    return;
  }
  variants.splice(variants.begin(), variants, known);
  if (!known->graph) known->graph = driver().record(tasks_at(addresses));
  known->graph->replay();
}

void Program::queue_with_host_steps(const std::vector<Task>& tasks) const {
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const Step& step = plan_.steps[i];
    if (step.method == Method::host) {
      run_on_host(plan_.graph.nodes[step.nodes[0]], tasks[i].arguments);
    } else {
      driver().launch({&tasks[i], 1});
      if (step.kernel.can_fault) note_possible_fault();
    }
  }
}

void Program::run(std::span<const Tensor> inputs, Tensors& outputs) const {
  std::unique_ptr<Memory> memory = take_memory();
  Tensors buffers;
  std::vector<Word> addresses;
  buffers.reserve(plan_.externals.size());
  addresses.reserve(plan_.externals.size() + 2);
  for (std::size_t i = 0; i < plan_.externals.size(); ++i)
    addresses.push_back(address_of(buffers.emplace_back(buffer_for(i, inputs, *memory))));
  addresses.push_back(reinterpret_cast<Word>(memory->arena->data()));

  if (needs_host_) {
    queue_with_host_steps(tasks_at(addresses));
  } else if (!plan_.steps.empty()) {
    queue(std::move(addresses), memory->variants);
    if (can_fault_) note_possible_fault();
  }
  for (const Operand& output : plan_.graph.outputs) {
    const Tensor& buffer = buffers[plan_.homes[output.node].offset];
    Layout view = output.layout;
    view.offset += buffer.body().layout.offset;
    outputs.push_back(with_layout(buffer, view));
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(memory));
}

Tensors run_once(Graph graph) {
  const Program program(std::move(graph), Numbers::passed);
  Tensors outputs;
  program.run({}, outputs);
  if (program.can_fault()) throw_any_fault();
  return outputs;
}

Tensor run_now(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape,
               Dtype dtype) {
  // A trace would take the whole buffer behind a view, so views are uploaded first. Single numbers never are.
  Tensors ready;
  for (const Tensor& x : operands) {
    const TensorBody& body = x.body();
    ready.push_back(body.is_on_gpu() || body.storage->bytes() == size_of(body.dtype) ? x : transfer(x));
  }
  Recording recording;
  const Tensor result = recording->record(primitive, ready, shape, dtype);
  return run_once(recording.finish({&result, 1}))[0];
}

}  // namespace orrery::cuda
