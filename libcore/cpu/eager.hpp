#pragma once

#include <span>

#include "graph/primitive.hpp"

namespace orrery::cpu {

// Runs one primitive on stored tensors, with the kernel that a plan would use. A Map's operands need only
// broadcast.
Tensor run_now(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape, Dtype dtype);

}  // namespace orrery::cpu
