#pragma once

#include <span>
#include <string>
#include <vector>

#include <orrery/physics/integrators/dormand_prince.hpp>

namespace orrery::physics {

struct Adaptive {
  // No element's estimated error in a step exceeds absolute + relative * the state's magnitude.
  double absolute = 1e-9;
  double relative = 1e-9;
  // Times, in order, that no step crosses. Give those at which the equations have a kink or a brief pulse.
  std::vector<double> stops;
  // Counting the rejected ones.
  Index most_steps = 100'000'000;
};

// Chooses the steps that take one trajectory through `times`, which must not decrease. It refers to both of
// its arguments.
class StepControl {
 public:
  // Throws an InputError unless the arguments are as described.
  static void check(std::span<const double> times, const Adaptive& options);
  StepControl(std::span<const double> times, const Adaptive& options);

  double time() const { return time_; }
  // The step to try next, or 0 once the trajectory is finished or has failed.
  double step() const { return step_; }
  Index attempts() const { return attempts_; }
  // Why it cannot go on, with the time; otherwise empty.
  const std::string& failure() const { return failure_; }

  // Takes the magnitudes of that step's error and of its start. If it is accepted, calls `sample(index,
  // share)` for each of the times after the first that it reaches, with the share of the step before it.
  template <class Sample>
  bool judge(double error, double size, const Sample& sample) {
    const double ratio = error / (options_->absolute + options_->relative * size);
    const bool accepted = ratio <= 1;
    for (; accepted && next_ < std::ssize(times_) && times_[next_] <= end_; ++next_)
      sample(next_, (times_[next_] - time_) / step_);
    move_on(accepted, ratio);
    return accepted;
  }

  // Gives up.
  void fail(std::string_view cause);

  // How many of the times equal the first, and so need no step.
  static Index count_at_start(std::span<const double> times);

 private:
  void move_on(bool accepted, double ratio);
  void plan_step();

  std::span<const double> times_;
  const Adaptive* options_;
  Index next_;
  Index attempts_ = 0;
  double time_;
  double wanted_step_;
  double step_ = 0;
  double end_ = 0;
  double last_ratio_ = 1;
  std::string failure_;
};

// The solution of dy/dt = slope(t, y) at each of `times`, starting from y at the first, by Dormand and
// Prince's method. The times do not affect the steps before the last. To a derivative, the steps are
// constants. Throws an Error that names the time if the step size underflows.
//
// A Tensor here is one state. `AdaptiveBatch` gives each row its own steps.
template <class Slope, class State>
std::vector<State> integrate_adaptive(const Slope& slope, State y, std::span<const double> times,
                                      const Adaptive& options = {}) {
  StepControl::check(times, options);
  StepControl control(times, options);
  std::vector<State> samples(StepControl::count_at_start(times), y);
  State start_slope = slope(control.time(), y);
  while (control.step() > 0) {
    const auto step = dormand_prince_step(slope, control.time(), y, start_slope, control.step());
    const auto sample = [&](Index, double share) { samples.push_back(interpolate(step.polynomial, share)); };
    if (!control.judge(magnitude(step.error), magnitude(y), sample)) continue;
    y = step.end;
    start_slope = step.end_slope;
  }
  if (!control.failure().empty()) throw Error("integrate_adaptive: " + control.failure());
  return samples;
}

}  // namespace orrery::physics
