#pragma once

#include <orrery/core/ops/elementwise.hpp>

#include "autodiff/rule.hpp"
#include "graph/primitive.hpp"

namespace orrery {

// An elementwise primitive with broadcasting and derivatives. The operands' dtypes must already agree.
Tensor apply_map(MapOp op, std::span<Tensor> operands);

template <std::same_as<Tensor>... Operands>
Tensor apply_map(MapOp op, Operands... operands) {
  std::array list{std::move(operands)...};
  return apply_map(op, list);
}

// g times the slope of `op` in input i. The Jacobian is diagonal, so this serves both modes.
Tensor times_slope(MapOp op, const Point& point, std::size_t i, const Tensor& g);

}  // namespace orrery
