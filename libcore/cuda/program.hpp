#pragma once

#include <list>
#include <mutex>

#include "cuda/plan.hpp"
#include "tensor/body.hpp"

namespace orrery::cuda {

// Whether any of a graph's constants is on the GPU.
bool has_gpu_constant(const Graph& graph);

// A plan as a function of tensors, which may be on either device. Its results are on the GPU.
class Program {
 public:
  Program(Graph graph, Numbers numbers);

  // Queues the work and returns.
  void run(std::span<const Tensor> inputs, Tensors& outputs) const;
  std::string describe() const { return to_string(plan_); }
  bool can_fault() const { return can_fault_; }

 private:
  // The tasks at one set of addresses.
  struct Variant {
    std::vector<Word> addresses;
    std::unique_ptr<RecordedTasks> graph;
  };
  // What one call leaves for the next. Calls that overlap in time need one each.
  struct Memory {
    std::shared_ptr<Storage> arena;
    // By external: its last two buffers. State that is passed back in alternates between them.
    std::vector<std::array<std::shared_ptr<Storage>, 2>> buffers;
    // Most recent first.
    std::list<Variant> variants;
  };

  std::unique_ptr<Memory> take_memory() const;
  Tensor buffer_for(std::size_t external, std::span<const Tensor> inputs, Memory& memory) const;
  std::vector<Task> tasks_at(const std::vector<Word>& addresses) const;
  void queue(std::vector<Word> addresses, std::list<Variant>& variants) const;
  void queue_with_host_steps(const std::vector<Task>& tasks) const;

  Plan plan_;
  // By step, and by external.
  std::vector<void*> functions_;
  Tensors constants_;
  bool can_fault_ = false;
  bool needs_host_ = false;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Memory>> idle_;
};

// The outputs of a graph with no inputs. As on the CPU, a bad index or a failed `Require` throws at once.
Tensors run_once(Graph graph);

}  // namespace orrery::cuda
