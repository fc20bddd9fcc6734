#pragma once

#include <mutex>

#include "cpu/executable.hpp"

namespace orrery {

// A plan as a function of tensors.
class Program {
 public:
  // `replaced[o]` is the input that output o takes the place of, or -1.
  Program(Graph graph, const std::vector<int>& replaced, bool flush_denormals);

  // An input that an output replaces gives up its buffer if there are only two handles to it: the one in
  // `inputs` and the caller's, which the caller must then overwrite with the output.
  void run(std::span<Tensor> inputs, Tensors& outputs) const;

  // The plan, with the time of each kernel on these inputs.
  std::string describe(std::span<Tensor> inputs) const;

 private:
  struct Reuse {
    int input = -1;
    bool in_place = false;
  };
  struct Memory {
    explicit Memory(const Plan& plan)
        : workspace(plan), buffers(plan.externals.size()), spares(buffers.size()) {}

    cpu::Executable::Workspace workspace;
    // By external: the buffers of this replay, and those that earlier inputs gave up.
    Tensors buffers;
    Tensors spares;
  };

  std::unique_ptr<Memory> take_memory() const;
  void bind(Memory& memory, std::span<Tensor> inputs, bool may_reuse) const;

  cpu::Executable executable_;
  std::vector<Reuse> reuse_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Memory>> idle_;
};

// The outputs of a graph with no inputs.
Tensors run_once(Graph graph);

}  // namespace orrery
