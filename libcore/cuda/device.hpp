#pragma once

// The GPU as the rest of libcore sees it.

#include <span>

#include "cuda/driver.hpp"
#include "graph/graph.hpp"
#include "tensor/body.hpp"

namespace orrery::cuda {

// Loads the module on first use. If there is no GPU to use, an InputError says what is missing.
Driver& driver();

// Of the first element of a tensor on the GPU.
inline Word address_of(const Tensor& x) { return reinterpret_cast<Word>(x.body().first_element()); }

// A stored tensor, copied to the other device. What it only repeats is copied once.
Tensor transfer(const Tensor& x);

// A kernel cannot throw. It writes a cause to this record instead, and `throw_any_fault` finds it.
Word fault_record();
// What a kernel writes for a failed `Require`. The same text always has the same code.
Word fault_code(const std::string& cause);
// Call it after queueing kernels that could write to the record.
void note_possible_fault();
// Waits for the queue if there is anything to find.
void throw_any_fault();

// Runs one primitive on stored tensors, of which at least one is on the GPU.
Tensor run_now(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape, Dtype dtype);

}  // namespace orrery::cuda
