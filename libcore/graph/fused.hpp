#pragma once

#include <functional>
#include <span>

#include <orrery/core/tensor.hpp>

namespace orrery {

inline constexpr Index least_fused_size = 1 << 16;

// Large stored tensors are worth a plan even for one use, since each pass over them goes out to memory.
bool is_worth_fusing(std::span<const Tensor> inputs);

// `function(inputs)`, as one plan if that is worth it. Undefined tensors pass through in both directions.
Tensors fused(const std::function<Tensors(const Tensors&)>& function, const Tensors& inputs);

}  // namespace orrery
