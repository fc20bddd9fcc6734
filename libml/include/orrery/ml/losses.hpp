#pragma once

// Each is a mean over all elements. Predictions and targets must have the same shape: broadcasting a column
// against a vector would silently compare every row with every other. Targets are converted to the
// predictions' dtype.

#include <orrery/core/tensor.hpp>

namespace orrery {

Tensor l1_loss(const Tensor& predictions, const Tensor& targets);
// The mean squared error.
Tensor l2_loss(const Tensor& predictions, const Tensor& targets);

// Targets are probabilities, or labels 0 and 1.
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& targets);

// The classes lie along the last axis of `logits`. Targets are either integer labels, without that axis, or
// probabilities, with it. The mean is over the other axes.
Tensor cross_entropy_with_logits(const Tensor& logits, const Tensor& targets);

}  // namespace orrery
