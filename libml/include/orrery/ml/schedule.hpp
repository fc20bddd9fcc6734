#pragma once

#include <functional>
#include <string>

#include <orrery/core/tensor.hpp>

namespace orrery {

// A learning rate over time. It is computed from the step tensor, so one compiled plan serves every step.
struct Schedule {
  // `step` is a float64 scalar that counts from 0, and `steps` the length of the whole run.
  using Function = std::function<Tensor(const Tensor& step, Index steps)>;

  // A constant rate.
  Schedule(double rate);
  // A checkpoint continues only under the same `description`.
  Schedule(std::string description, Function rate)
      : description(std::move(description)), at(std::move(rate)) {}

  std::string description;
  Function at;
};

// From `start` to `end`, along half a cosine or geometrically.
Schedule cosine_decay(double start, double end = 0);
Schedule exponential_decay(double start, double end);
// Times `factor` after every `every` steps.
Schedule step_decay(double start, double factor, Index every);
// Up from peak / 25 over the first `rise` of the run, then down to almost zero, both along cosines (Smith and
// Topin 2019).
Schedule one_cycle(double peak, double rise = 0.3);
// Linearly up over the first `rise` of the run, level, and linearly down to zero over the last `fall`.
Schedule trapezoid(double peak, double rise, double fall);
// `schedule` times a factor that climbs linearly to 1 over the first `steps`.
Schedule with_warmup(Index steps, const Schedule& schedule);

}  // namespace orrery
