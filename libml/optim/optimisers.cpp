#include <orrery/core/ops.hpp>
#include <orrery/core/tree.hpp>
#include <orrery/ml/optimisers.hpp>

#include "optim/require.hpp"

namespace orrery {
namespace {

void require_decay(std::string_view name, double value) {
  require_setting(value >= 0 && value < 1, name, value, "in [0, 1)");
}

// Scalars are worked out in float64 and rounded once.
Tensor beside(const Tensor& weight, const Tensor& factor) { return astype(factor, weight.dtype()); }

Adam without_decay(const AdamW& method) { return {method.rate, method.beta1, method.beta2, method.epsilon}; }

}  // namespace

void Sgd::update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state,
                 const UpdateTime& time) const {
  Tensor direction = gradient;
  if (momentum > 0) {
    state[0] = momentum * state[0] + gradient;
    direction = nesterov ? gradient + momentum * state[0] : state[0];
  }
  weight -= beside(weight, time.rate) * direction;
}

std::string Sgd::describe() const {
  require_decay("Sgd's momentum", momentum);
  return fmt::format("Sgd(rate {}, momentum {}{})", rate.description, momentum, nesterov ? ", Nesterov" : "");
}

void RmsProp::update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state,
                     const UpdateTime& time) const {
  Tensor& mean_square = state[0];
  mean_square = decay * mean_square + (1 - decay) * (gradient * gradient);
  weight -= beside(weight, time.rate) * (gradient / (sqrt(mean_square) + epsilon));
}

std::string RmsProp::describe() const {
  require_decay("RmsProp's decay", decay);
  require_setting(epsilon > 0, "RmsProp's epsilon", epsilon, "positive");
  return fmt::format("RmsProp(rate {}, decay {}, epsilon {})", rate.description, decay, epsilon);
}

// The corrections for starting from zero are folded into the rate and epsilon, which saves two passes over
// the weights.
void Adam::update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state,
                  const UpdateTime& time) const {
  const Tensor root_correction = sqrt(1 - pow(beta2, time.count));
  const Tensor step_size = beside(weight, time.rate * root_correction / (1 - pow(beta1, time.count)));
  const Tensor margin = beside(weight, epsilon * root_correction);
  Tensor& average = state[0];
  Tensor& mean_square = state[1];
  average = beta1 * average + (1 - beta1) * gradient;
  mean_square = beta2 * mean_square + (1 - beta2) * (gradient * gradient);
  weight -= step_size * (average / (sqrt(mean_square) + margin));
}

std::string Adam::describe() const {
  require_decay("Adam's beta1", beta1);
  require_decay("Adam's beta2", beta2);
  require_setting(epsilon > 0, "Adam's epsilon", epsilon, "positive");
  return fmt::format("Adam(rate {}, betas {} and {}, epsilon {})", rate.description, beta1, beta2, epsilon);
}

void AdamW::update(Tensor& weight, const Tensor& gradient, std::span<Tensor> state,
                   const UpdateTime& time) const {
  weight *= beside(weight, 1 - time.rate * weight_decay);
  without_decay(*this).update(weight, gradient, state, time);
}

std::string AdamW::describe() const {
  require_setting(weight_decay >= 0, "AdamW's weight decay", weight_decay, "0 or more");
  return fmt::format("{} with weight decay {}", without_decay(*this).describe(), weight_decay);
}

OptimiserState Optimiser::start(const Tensors& weights) const {
  OptimiserState state{zeros({}, int64)};
  for (const Tensor& weight : weights) {
    state.moments.push_back(is_floating(weight.dtype()) ? start_(weight) : Tensors{});
  }
  return state;
}

void Optimiser::update(Tensors& weights, const Tensors& gradients, OptimiserState& state, Index steps,
                       const Tensor& place) const {
  require_tensor_count(weights.size(), gradients.size());
  require_tensor_count(weights.size(), state.moments.size());
  const Tensor done = astype(state.step, float64);
  const UpdateTime time{done + 1, rate_.at(place.defined() ? place : done, steps)};
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (is_floating(weights[i].dtype())) update_(weights[i], gradients[i], state.moments[i], time);
  }
  state.step += 1;
}

Tensors clip_by_norm(Tensors gradients, double limit) {
  require_setting(limit > 0, "the limit on the gradient's norm", limit, "positive");
  Tensors norms;
  for (const Tensor& gradient : gradients) norms.push_back(astype(norm(gradient), float64));
  const Tensor factor = limit / maximum(norm(stack(norms)), limit);
  for (Tensor& gradient : gradients) {
    if (is_floating(gradient.dtype())) gradient *= beside(gradient, factor);
  }
  return gradients;
}

Tensors clip_by_value(Tensors gradients, double limit) {
  require_setting(limit > 0, "the limit on the gradient's elements", limit, "positive");
  for (Tensor& gradient : gradients) {
    if (is_floating(gradient.dtype())) gradient = clip(gradient, -limit, limit);
  }
  return gradients;
}

}  // namespace orrery
