#pragma once

// The floor below the ops and their derivative rules: a primitive runs at once on stored tensors, and is
// recorded if any operand is traced. No operand may be tracked by a derivative.

#include <functional>
#include <span>

#include "graph/primitive.hpp"
#include "tensor/layout.hpp"

namespace orrery {

Tensor emit(const Primitive& primitive, std::span<const Tensor> operands, const Shape& shape, Dtype dtype);

// The operands need only broadcast to `shape`.
Tensor emit_map(MapOp op, std::span<const Tensor> operands, const Shape& shape, Dtype dtype);

// Another view of the buffer behind `x`.
Tensor with_layout(const Tensor& x, const Layout& layout);
// A view where the layout allows one, otherwise a copy.
Tensor with_shape(const Tensor& x, const Shape& shape);
// `x` itself if its elements are already in row-major order.
Tensor dense(const Tensor& x);

// Every element is this number, and is at hand on the host.
bool is_stored_number(const Tensor& x, int number);

}  // namespace orrery
