#pragma once

#include <filesystem>

#include <orrery/physics/integrators/adaptive_batch.hpp>

#include "lagrangian/force_history.hpp"
#include "lagrangian/range.hpp"

namespace orrery::app::lagrangian {

// Accelerations, as a function that can be compiled.
using Dynamics = std::function<Tensor(const States&)>;

struct RolloutOptions {
  // The error allowed in a step, as a share of each column's training range.
  double tolerance = 1e-10;
  Index most_steps = physics::Adaptive{}.most_steps;
  std::optional<ForceHistory> forces;
};

struct Motion : physics::BatchSolution {
  // Its `states` are packed.

  // [runs, 2]: when each run first left the range, and in which column of the state; NaN if it never did.
  Tensor exits;

  // At one of the times, or at all of them, run after run.
  States at(Index time_index, Index coordinates) const {
    return unpacked(select(states, 1, time_index), coordinates);
  }
  States flat(Index coordinates) const {
    return unpacked(reshape(states, {-1, states.size(2)}), coordinates);
  }

  void save(const std::filesystem::path& path) const;
  static Motion load(const std::filesystem::path& path);
};

// Runs dynamics freely. Each start gets its own steps.
class Rollout {
 public:
  // Told, from one thread at a time, how many runs' worth of time has been covered.
  using OnProgress = std::function<void(double runs)>;

  Rollout(const Dynamics& dynamics, Index coordinates, Range range, const RolloutOptions& options = {});

  Motion operator()(const States& starts, std::span<const double> times,
                    const OnProgress& on_progress = {}) const;

 private:
  Range range_;
  Tensor scales_;
  double most_steps_;
  physics::AdaptiveBatch integrator_;
};

// 0, every, ... up to the duration, which is always the last.
std::vector<double> sample_times(double duration, double every);

}  // namespace orrery::app::lagrangian
