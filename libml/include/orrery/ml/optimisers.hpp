#pragma once

// An optimiser is a struct like those below: a `rate`; a count of `moments()` to keep for each weight, or a
// `start` that makes them; an `update`; and a `describe()`, which checks the settings and tells checkpoints
// apart. Those that PyTorch has follow its formulas.

#include <span>

#include <orrery/core/ops/create.hpp>
#include <orrery/ml/schedule.hpp>

namespace orrery {

// Float64 scalars. `count` is 1 at the first update.
struct UpdateTime {
  Tensor count;
  Tensor rate;
};

struct Sgd {
  Schedule rate = 1e-2;
  double momentum = 0;
  bool nesterov = false;

  int moments() const { return momentum > 0 ? 1 : 0; }
  void update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state, const UpdateTime& time) const;
  std::string describe() const;
};

struct RmsProp {
  Schedule rate = 1e-3;
  double decay = 0.9;
  double epsilon = 1e-8;

  static int moments() { return 1; }
  void update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state, const UpdateTime& time) const;
  std::string describe() const;
};

// Kingma and Ba 2015.
struct Adam {
  Schedule rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  static int moments() { return 2; }
  void update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state, const UpdateTime& time) const;
  std::string describe() const;
};

// Adam with the weights shrunk by rate * weight_decay at each step (Loshchilov and Hutter 2019).
struct AdamW {
  Schedule rate = 1e-3;
  double weight_decay = 1e-2;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;

  static int moments() { return 2; }
  void update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state, const UpdateTime& time) const;
  std::string describe() const;
};

// Momentum, with the rows and columns of each matrix decorrelated by two factors that it learns as it goes,
// in the manner of Shampoo (Gupta et al. 2018) and PSGD (Li 2018). A step costs about eight products of each
// matrix's size, so it suits layers narrower than the batch. Other tensors get Adam, at three times the rate.
struct Kron {
  Schedule rate = 1e-3;  // The root mean square of each step.
  double momentum = 0.9;
  double adaptation = 0.05;  // How much of the remaining correlation each step removes.
  double damping = 0.02;     // Limits how far a direction with no gradient is stretched.

  static Tensors start(const Tensor& weight);
  void update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state, const UpdateTime& time) const;
  std::string describe() const;
};

// All that an optimiser remembers between steps.
struct OptimiserState {
  Tensor step;  // int64: the updates so far
  std::vector<Tensors> moments;

  void fields(auto& visit) {
    visit("step", step);
    visit("moments", moments);
  }
};

// Any optimiser, applied to a list of weights. Integer and boolean tensors are left alone.
class Optimiser {
 public:
  template <class Method>
    requires requires(Method method) { method.describe(); }
  Optimiser(const Method& method)
      : rate_(method.rate),
        start_([method](const Tensor& weight) {
          if constexpr (requires { method.start(weight); }) {
            return method.start(weight);
          } else {
            return Tensors(method.moments(), zeros_like(weight));
          }
        }),
        description_(method.describe()),
        update_([method](auto&&... arguments) { method.update(arguments...); }) {}

  OptimiserState start(const Tensors& weights) const;
  // `steps` is the length of the run, for the schedule, which is read at `place` if that is given.
  void update(Tensors& weights, const Tensors& gradients, OptimiserState& state, Index steps,
              const Tensor& place = {}) const;

  const std::string& description() const { return description_; }

 private:
  Schedule rate_;
  std::function<Tensors(const Tensor&)> start_;
  std::string description_;
  std::function<void(Tensor&, const Tensor&, std::span<Tensor>, const UpdateTime&)> update_;
};

// Scales all the gradients together so that their joint norm is at most `limit`.
Tensors clip_by_norm(Tensors gradients, double limit);
// Keeps each element within +-limit.
Tensors clip_by_value(Tensors gradients, double limit);

}  // namespace orrery
