#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <orrery/core/tensor.hpp>

#include "common/progress.hpp"

namespace orrery::app::bench {

// Collects the time of one step, again and again, until its own time is up.
class Sampler {
 public:
  // What is timed of training. For `start`, the only sample runs to the end of the first step.
  enum class Part : std::uint8_t { epochs, bare_steps, start };

  Sampler(double seconds, Device device, Part part = Part::epochs)
      : seconds_(seconds), device_(device), part_(part) {}

  Part part() const { return part_; }

  // Where the steps should run. A lap waits for it.
  Device device() const { return device_; }

  // Call after each round of `steps` steps; the first round only warms up. False once there are enough
  // samples.
  bool lap(Index steps);
  void repeat(Index steps, const std::function<void()>& round);

  const std::vector<double>& microseconds() const { return samples_; }
  double median() const;

 private:
  double seconds_;
  Device device_;
  Part part_;
  std::optional<Stopwatch> since_warm_;
  Stopwatch since_lap_;
  std::vector<double> samples_;
};

}  // namespace orrery::app::bench
