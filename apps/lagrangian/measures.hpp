#pragma once

#include "common/report.hpp"
#include "lagrangian/model.hpp"
#include "lagrangian/rollout.hpp"
#include "lagrangian/system.hpp"

namespace orrery::app::lagrangian {

// The mean absolute error over the mean absolute acceleration.
double relative_error(const Tensor& found, const Tensor& truth);

// How the free runs of a test are made.
struct Trial {
  // The full test of each system. The pendulum has 40 starts at any angles, with velocities of 0 to 0.1
  // rad/s, for 100 s. The wave has a Gaussian pulse on 100 sites until t = 300. The particle has one start,
  // for 1 s.
  static Trial of(const System& system, std::uint64_t seed);

  States starts;
  double duration = 0;
  Index samples = 0;  // After the start.

  Index coordinates() const { return starts["q"].size(1); }
  std::vector<double> times() const { return linspace(0, duration, samples + 1).to_vector(); }

  // A model that is further off takes a looser tolerance, still far below its own error. A run that breaks
  // down is NaN from then on.
  Motion run(const Model& model, const std::string& label) const;
  Motion run(const System& system) const;
};

// The change in the true energy since the start [runs, times]. For the pendulum it is over the potential
// energy with both rods upright, 3 g for the study's; otherwise it is over the energy at the start.
Tensor energy_errors(const System& system, const Motion& motion);

// A model's errors on states drawn afresh.
Json measure_errors(const Model& model, const System& system, std::uint64_t seed);
// The size of the last of the `energy_errors`, over the runs that got there.
Json measure_drift(const System& system, const Motion& motion);

// A line for each measure that some of these named results have, and a column for each.
Grid measures_grid(const std::vector<Json::Member>& results);

}  // namespace orrery::app::lagrangian
