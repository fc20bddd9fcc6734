#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <tbb/parallel_for.h>

#include <orrery/core/threads.hpp>

#include "plan.hpp"
#include "stepping.hpp"

namespace orrery::physics {

enum class Status { distant, close, lost, survived };

struct Orbit {
  Body<double, 3> body{};
  Status status = Status::distant;
  // The planet is as it was after this many binary periods, and this much more eccentric anomaly.
  std::int64_t period = 0;
  double anomaly = 0;
};

// The orbits of one system. Distant ones take fixed steps, and close ones adaptive steps.
struct Trial {
  double e = 0;
  double mu = 0;  // At most 0.5.
  Plan plan;
  std::span<Orbit> orbits;
  bool stops_at_first_loss = false;
  std::atomic<bool> abandoned = false;

  void lose(Orbit& orbit) {
    orbit.status = Status::lost;
    if (stops_at_first_loss) abandoned = true;
  }
};

// Fixed steps join each step's last kick to the next one's first, so their velocities are one opening kick
// ahead. `direction` is 1 on the way in and -1 on the way out.
inline Body<double, 3> with_opening_kick(Body<double, 3> planet, const Trial& trial, double direction) {
  const double step = full_turn / trial.plan.steps;
  kick(planet, Binary(trial.e, trial.mu).stage(0, {}, direction * splitting::opening_kick * step));
  return planet;
}

// A walker's orbit, for another to take up. The angle that counts periods has been rounded otherwise than the
// one that places the stars.
inline Orbit paused(const Body<double, 3>& body, const Trial& trial, double periods_left, double counted,
                    const Anomaly<double>& now) {
  return {body, Status::close, trial.plan.periods - static_cast<std::int64_t>(periods_left),
          counted + std::remainder(std::atan2(now.sine, now.cosine) - counted, full_turn)};
}

// Follows every distant orbit until it is lost, comes close or survives.
void take_fixed_steps(std::span<Trial> trials, Device device);

// Follows every close orbit until it is lost or survives.
void take_adaptive_steps(std::span<Trial> trials, Device device);

// Sorts trials into those that can share a vector.
template <class KindOf>
auto group(std::span<Trial> trials, KindOf kind_of) {
  std::map<decltype(kind_of(Plan{})), std::vector<Trial*>> groups;
  for (Trial& trial : trials) groups[kind_of(trial.plan)].push_back(&trial);
  return groups;
}

// Orbits of one trial that share a SIMD lane.
struct Job {
  Trial* trial = nullptr;
  std::span<Orbit> orbits;
};

// Hands jobs to whichever lane of whichever thread falls free. Lanes never mix, so the order changes nothing.
class JobQueue {
 public:
  void add(Trial& trial, std::span<Orbit> orbits) { jobs_.push_back({&trial, orbits}); }

  // A job with no trial once there are none left.
  Job take() {
    for (std::size_t index = next_++; index < jobs_.size(); index = next_++)
      if (!jobs_[index].trial->abandoned) return jobs_[index];
    return {};
  }

  // Runs a `Stepper(*this, settings...)` on as many threads as the jobs can keep busy.
  template <template <class, int> class Stepper>
  void share_out(bool in_float64, bool planar, auto... settings) {
    if (in_float64)
      return planar ? run<Stepper<double, 2>>(settings...) : run<Stepper<double, 3>>(settings...);
    return planar ? run<Stepper<float, 2>>(settings...) : run<Stepper<float, 3>>(settings...);
  }

 private:
  template <class Stepper>
  void run(auto... settings) {
    const std::size_t steppers = (jobs_.size() + Stepper::lanes - 1) / Stepper::lanes;
    const auto work = [&](int) { Stepper(*this, settings...).run(); };
    if (steppers == 1) work(0);
    if (steppers > 1) tbb::parallel_for(0, std::min<int>(threads(), static_cast<int>(steppers)), work);
  }

  std::vector<Job> jobs_;
  std::atomic<std::size_t> next_ = 0;
};

// In place of `share_out`.
void take_fixed_steps_on_gpu(JobQueue& queue, bool in_float64, bool planar, int steps);
void take_adaptive_steps_on_gpu(JobQueue& queue, bool in_float64, bool planar);

}  // namespace orrery::physics
