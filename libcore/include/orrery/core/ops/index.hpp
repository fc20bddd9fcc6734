#pragma once

// Indices are integer tensors, and negative ones count from the end. One out of range throws when the op
// runs.

#include <orrery/core/tensor.hpp>

namespace orrery {

// Whole slices along `axis`, which the axes of `indices` replace.
Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);
Tensor take(const Tensor& x, std::initializer_list<Index> indices, int axis = 0);

// NumPy's take_along_axis: result[i, j] = x[i, indices[i, j]] for axis 1. The other axes broadcast.
Tensor gather(const Tensor& x, const Tensor& indices, int axis);

// x with result[i, indices[i, j]] += updates[i, j] for axis 1. Repeated indices add up.
Tensor scatter_add(const Tensor& x, const Tensor& indices, const Tensor& updates, int axis);

enum class Side : bool { left, right };

// Where each value would go to keep `sorted` in order. `sorted` is one vector, or has a vector along its last
// axis for each vector along the last axis of `values`. NaN sorts last.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, Side side = Side::left);

// A new last axis of `classes`, with a 1 at each index. An index outside [0, classes) gives zeros.
Tensor one_hot(const Tensor& indices, Index classes, Dtype dtype = float64);

}  // namespace orrery
