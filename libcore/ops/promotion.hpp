#pragma once

// The rules that make operands agree in dtype and shape.

#include <orrery/core/ops/elementwise.hpp>

namespace orrery {

Dtype common_dtype(const Term& a, const Term& b);
inline Dtype real_dtype(Dtype dtype) { return is_floating(dtype) ? dtype : float64; }
inline Tensor as_real(const Tensor& x) { return astype(x, real_dtype(x.dtype())); }

// The error names `op`.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

// Sums over the axes along which `shape` was broadcast to give the shape of x.
Tensor unbroadcast(const Tensor& x, const Shape& shape);

// [outer, length, inner], where length is the product of the sizes of axes [first, last).
inline Shape around(const Shape& shape, int first, int last) {
  return {shape.elements(0, first), shape.elements(first, last), shape.elements(last)};
}

}  // namespace orrery
