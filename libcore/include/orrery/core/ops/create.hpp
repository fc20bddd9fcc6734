#pragma once

#include <orrery/core/tensor.hpp>

namespace orrery {

// These hold one element, however large the shape.
Tensor full(const Shape& shape, double value, Dtype dtype = float64);
Tensor zeros(const Shape& shape, Dtype dtype = float64);
Tensor ones(const Shape& shape, Dtype dtype = float64);
Tensor full_like(const Tensor& x, double value);
Tensor zeros_like(const Tensor& x);
Tensor ones_like(const Tensor& x);

// Integers from `start`, or 0, up to but not including `stop`, as int64.
Tensor arange(Index stop);
Tensor arange(Index start, Index stop, Index step = 1);

// Both ends included.
Tensor linspace(double start, double stop, Index count, Dtype dtype = float64);

Tensor eye(Index size, Dtype dtype = float64);

}  // namespace orrery
