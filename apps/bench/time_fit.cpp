#include "bench/time_fit.hpp"

#include <orrery/core.hpp>

namespace orrery::app::bench {

void time_bare_steps(Tensors weights, const FlatFunction& loss, const Dataset& data,
                     const Optimiser& optimiser, Sampler& sampler, Index steps) {
  const auto step = compile([&](Tensors& trained, OptimiserState& state, const Dataset& rows) {
    const Batch batch{rows, Key(0).fold(state.step)};
    optimiser.update(trained, grad([&](Tensors at) { return loss(at, batch); })(trained), state, 1);
  });
  const std::vector<Dataset> batches =
      to(shuffled_batches(data, data.rows() / steps, Key(0)), sampler.device());
  weights = to(weights, sampler.device());
  OptimiserState state = to(optimiser.start(weights), sampler.device());
  sampler.repeat(steps, [&] {
    for (const Dataset& batch : batches) step(weights, state, batch);
  });
}

}  // namespace orrery::app::bench
