#pragma once

#include <orrery/core/tree.hpp>

namespace orrery::nn {

// One pass over a batch in training. Layers, which stay const, leave the new values of their running
// statistics here.
class TrainingPass {
 public:
  void replace(const Tensor& statistic, Tensor value) { updates_.emplace_back(&statistic, std::move(value)); }

  // `model` must be the very object that was called.
  template <class Model>
  void apply_to(Model& model) const {
    for_each_tensor(model, [&](Tensor& x) {
      for (const auto& [statistic, value] : updates_) {
        if (statistic == &x) x = value;
      }
    });
  }

 private:
  std::vector<std::pair<const Tensor*, Tensor>> updates_;
};

// Standardises each column of [rows, features], then scales and shifts it (Ioffe and Szegedy 2015). In a
// training pass it uses the batch's own mean and variance, and otherwise their running averages.
struct BatchNorm {
  BatchNorm() = default;
  explicit BatchNorm(Index features, Dtype dtype = float32);

  Tensor operator()(const Tensor& x, TrainingPass* training = nullptr) const;

  void fields(auto& visit) {
    visit("scale", scale);
    visit("shift", shift);
    visit("running_mean", running_mean);
    visit("running_variance", running_variance);
    visit("momentum", momentum);
    visit("epsilon", epsilon);
  }

  Tensor scale;
  Tensor shift;
  Tensor running_mean;
  Tensor running_variance;
  double momentum = 0.1;
  double epsilon = 1e-3;
};

}  // namespace orrery::nn
