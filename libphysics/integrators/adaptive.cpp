#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <orrery/physics/integrators/adaptive.hpp>

namespace orrery::physics {
namespace {

bool is_finite_and_ordered(std::span<const double> times) {
  return std::ranges::all_of(times, [](double time) { return std::isfinite(time); }) &&
         std::ranges::is_sorted(times);
}

}  // namespace

void StepControl::check(std::span<const double> times, const Adaptive& options) {
  if (times.empty() || !is_finite_and_ordered(times) || !is_finite_and_ordered(options.stops))
    throw InputError("adaptive steps: give at least one time; times and stops must be finite and in order");
  if (!(options.absolute > 0) || !(options.relative >= 0))
    throw InputError(fmt::format(
        "adaptive steps: the tolerances are {} absolute and {} relative; give above 0 and at least 0",
        options.absolute, options.relative));
}

Index StepControl::count_at_start(std::span<const double> times) {
  return std::ranges::upper_bound(times, times.front()) - times.begin();
}

StepControl::StepControl(std::span<const double> times, const Adaptive& options)
    : times_(times),
      options_(&options),
      next_(count_at_start(times)),
      time_(times.front()),
      // A poor guess costs only a few steps, since they may grow or shrink fivefold.
      wanted_step_(std::max(1e-4, 1e-12 * std::abs(time_))) {
  plan_step();
}

void StepControl::fail(std::string_view cause) {
  failure_ = fmt::format("in the step from t = {:.6g}, {}", time_, cause);
  step_ = 0;
}

// Gustafsson's proportional-integral rule, with the exponents of Hairer's DOPRI5.
void StepControl::move_on(bool accepted, double ratio) {
  constexpr double most_change = 5;
  ++attempts_;
  double factor = std::isnan(ratio) ? 0 : 0.9 * std::pow(ratio, -0.17);
  if (accepted) {
    factor *= std::pow(last_ratio_, 0.04);
    last_ratio_ = std::max(ratio, 1e-4);
    time_ = end_;
  }
  const double next = step_ * std::clamp(factor, 1 / most_change, most_change);
  // A step that a stop cut short says nothing against the longer one.
  wanted_step_ = accepted && factor >= 1 ? std::max(next, wanted_step_) : next;
  plan_step();
}

void StepControl::plan_step() {
  step_ = 0;
  if (next_ == std::ssize(times_)) return;
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  if (wanted_step_ <= 16 * epsilon * std::max(std::abs(time_), epsilon * (times_.back() - times_.front()))) {
    failure_ =
        fmt::format("the step size underflowed at t = {:.6g}, where the equations are singular", time_);
  } else if (attempts_ >= options_->most_steps) {
    failure_ = fmt::format("{} steps reached only t = {:.6g}", attempts_, time_);
  } else {
    const auto stop = std::ranges::upper_bound(options_->stops, time_);
    end_ = std::min({time_ + wanted_step_, times_.back(), stop == options_->stops.end() ? HUGE_VAL : *stop});
    step_ = end_ - time_;
  }
}

}  // namespace orrery::physics
