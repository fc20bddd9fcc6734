#include <orrery/core/autodiff.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/ml/nn/batch_norm.hpp>

namespace orrery::nn {

BatchNorm::BatchNorm(Index features, Dtype dtype)
    : scale(ones({features}, dtype)),
      shift(zeros_like(scale)),
      running_mean(shift),
      running_variance(scale) {}

Tensor BatchNorm::operator()(const Tensor& x, TrainingPass* training) const {
  const Index rows = x.size(0);
  // One row, as at the end of an epoch, has no spread of its own.
  if (training == nullptr || rows < 2) {
    const Tensor factor = scale / sqrt(stop_gradient(running_variance) + epsilon);
    return x * factor + (shift - stop_gradient(running_mean) * factor);
  }
  const Tensor centre = mean(x, 0);
  const Tensor deviations = x - centre;
  const Tensor variance = mean(deviations * deviations, 0);
  const auto follow = [&](const Tensor& running, const Tensor& seen) {
    training->replace(running, (1 - momentum) * stop_gradient(running) + momentum * stop_gradient(seen));
  };
  follow(running_mean, centre);
  follow(running_variance, variance * rows / (rows - 1));
  return deviations * (scale / sqrt(variance + epsilon)) + shift;
}

}  // namespace orrery::nn
