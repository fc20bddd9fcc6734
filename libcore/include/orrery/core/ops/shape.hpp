#pragma once

// Negative axes count from the end. Ops down to `unstack` are views where the layout allows, and copy
// nothing.

#include <limits>

#include <orrery/core/tensor.hpp>

namespace orrery {

// One size may be -1, to be worked out.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x);
Tensor expand_dims(const Tensor& x, int axis);
Tensor squeeze(const Tensor& x, int axis);
Tensor broadcast_to(const Tensor& x, const Shape& shape);

// Reverses the axes, or puts them in the given order.
Tensor transpose(const Tensor& x);
Tensor transpose(const Tensor& x, const Shape& order);
Tensor swapaxes(const Tensor& x, int first, int second);
Tensor moveaxis(const Tensor& x, int from, int to);
// Swaps the last two axes.
Tensor matrix_transpose(const Tensor& x);

inline constexpr Index to_end = std::numeric_limits<Index>::max();

// Python's x[start:stop:step] along one axis, with `to_end` for an open end.
Tensor slice(const Tensor& x, int axis, Index start, Index stop = to_end, Index step = 1);
// One position along an axis, which is dropped: `select(x, 1, 0)` is the first column of a matrix.
Tensor select(const Tensor& x, int axis, Index index);
Tensor flip(const Tensor& x, int axis);
// Equal parts.
Tensors split(const Tensor& x, Index parts, int axis = 0);
Tensors unstack(const Tensor& x, int axis = 0);

// The same values, copied into row-major order unless they are in it already.
Tensor contiguous(const Tensor& x);

Tensor concatenate(const Tensors& pieces, int axis = 0);
Tensor stack(const Tensors& pieces, int axis = 0);
// A constant before and after, along one axis.
Tensor pad(const Tensor& x, int axis, Index before, Index after, double value = 0);
Tensor roll(const Tensor& x, Index shift, int axis);

}  // namespace orrery
