#pragma once

#include <functional>

#include "autodiff/rule.hpp"
#include "graph/fused.hpp"

namespace orrery {

using Composite = std::function<Tensor(const Tensors&)>;

// `function(inputs)`, for an op made of several others. Outside `compile`, on large tensors, the value and
// each derivative run as one fused plan, and the derivatives recompute what they need rather than keep it.
Tensor apply_composite(std::string_view name, const Tensors& inputs, Composite function);

template <class Function>
Tensor apply_composite(std::string_view name, const Tensor& x, Function function) {
  if (x.size() < least_fused_size && !FiniteCheck::is_active()) return function(x);
  return apply_composite(name, Tensors{x},
                         Composite([=](const Tensors& inputs) { return function(inputs[0]); }));
}

}  // namespace orrery
