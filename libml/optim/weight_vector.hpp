#pragma once

#include <orrery/core/ops.hpp>
#include <orrery/core/real_tensors.hpp>
#include <orrery/core/tree.hpp>

namespace orrery {

// A model's real tensors as one float64 vector, and back. Integer and boolean ones stay as they were.
class WeightVector {
 public:
  explicit WeightVector(Tensors weights) : all_(std::move(weights)), reals_(real_tensors(all_)) {}

  Tensor start() const { return astype(ravel(reals_), float64); }
  Tensors reals(const Tensor& vector) const { return unravel(reals_, vector); }

  Tensors with_reals(const Tensors& reals) const { return with_real_tensors(all_, reals); }

  Tensors weights(const Tensor& vector) const { return with_reals(reals(vector)); }

 private:
  Tensors all_;
  Tensors reals_;
};

}  // namespace orrery
