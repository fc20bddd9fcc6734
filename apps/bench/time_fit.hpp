#pragma once

#include <orrery/ml/fit.hpp>

#include "bench/sampler.hpp"

namespace orrery::app::bench {

inline constexpr double learning_rate = 1e-4;

// The compiled step alone, on batches that are ready in memory.
void time_bare_steps(Tensors weights, const FlatFunction& loss, const Dataset& data,
                     const Optimiser& optimiser, Sampler& sampler, Index steps);

// An epoch of `steps` steps is one sample, so shuffling, gathering each batch and checking the loss are all
// counted.
template <class Model, class Loss>
void time_fit(Model net, const Loss& loss, const Dataset& data, const Optimiser& optimiser, Sampler& sampler,
              Index steps) {
  const auto on_progress = [&](const FitProgress& progress) {
    return !progress.ends_epoch || sampler.lap(steps);
  };
  const Index batch = data.rows() / steps;
  if (sampler.part() == Sampler::Part::bare_steps) {
    train_as_tensors(net, loss, [&](const Tensors& weights, const FlatFunction& flat) {
      time_bare_steps(weights, flat, data, optimiser, sampler, steps);
      return History{};
    });
    return;
  }
  fit(net, loss, sampler.part() == Sampler::Part::start ? data.slice(0, batch) : data, optimiser,
      {.epochs = 1'000'000'000, .batch = batch, .device = sampler.device(), .on_progress = on_progress});
}

}  // namespace orrery::app::bench
