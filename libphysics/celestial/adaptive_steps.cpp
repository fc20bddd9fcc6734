// Orbits that come near the stars take steps in proportion to their shortest time scale. Each SIMD lane holds
// one orbit, with a clock of its own.

#include <numbers>

#include "ensemble.hpp"
#include "lanes.hpp"

namespace orrery::physics {
namespace {

using Batch = xsimd::batch<double>;

constexpr double full_turn = 2 * std::numbers::pi;

// A step over the shortest time scale. A circular orbit gets 35 steps or more, and its energy drifts by
// about 1e-10 an orbit.
constexpr double step_fraction = 0.25;

// Carries a planet through a head-on collision, where the time scale has no lower limit.
constexpr double shortest_step = 1e-14;

// v^2 r can exceed 2 for a moment while a planet swings past a star, so it matters that the test is made as
// seldom as in the paper: ten times a period.
constexpr double time_between_tests = full_turn / 10;

// In anomaly. The rates are those of the binary itself and, for each star, of the planet's passing it, of
// falling onto it, and of its path's bending.
Batch step_length(const Planet<Batch>& planet, const Binary<Batch>& binary, const Anomaly<Batch>& now) {
  const Batch pace = binary.time_per_anomaly(now);
  const Stage<Batch> here = binary.stage(now, now, pace);
  Batch rate_squared(1);
  for (std::size_t index = 0; index < here.stars.size(); ++index) {
    const Star<Batch>& star = here.stars[index];
    const Batch nearness = 1 / xsimd::sqrt(squared_norm(towards(star, planet)));
    const std::array passing{
        planet.velocity[0] * pace + binary.levers[index] * now.sine,
        planet.velocity[1] * pace - binary.levers[index] * binary.minor_axis * now.cosine};
    rate_squared += nearness * (1 + nearness * (squared_norm(passing) + nearness * star.pull));
  }
  return step_fraction / xsimd::sqrt(rate_squared);
}

class AdaptiveStepper {
 public:
  AdaptiveStepper(JobQueue& queue, const Integration& integration)
      : queue_(queue), horizon_(integration.periods) {}

  void run() {
    for (std::size_t lane = 0; lane < Batch::size; ++lane) refill(lane);
    while (xsimd::any(periods_left_ > 0)) {
      const auto busy = periods_left_ > 0;
      const Binary binary(e_, mu_);
      auto now = Anomaly<Batch>::at(anomaly_);
      Batch lost(0);
      do {
        take_step(binary, now);
        wrap(now);
        const auto due = (binary.time(now) >= next_test_) | (periods_left_ == 0);
        lost = xsimd::select(due & ~is_bound(planet_), Batch(1), Batch(0));
        next_test_ = xsimd::select(due, next_test_ + time_between_tests, next_test_);
      } while (!xsimd::any(busy & ((lost > 0) | (periods_left_ == 0))));
      anomaly_ = now.angle;
      for (std::size_t lane = 0; lane < Batch::size; ++lane) settle(lane, lost.get(lane) > 0);
    }
  }

 private:
  void take_step(const Binary<Batch>& binary, Anomaly<Batch>& now) {
    // A planet that has become NaN moves on to the next test, and fails it.
    Batch step = step_length(planet_, binary, now);
    step = xsimd::select(xsimd::isnan(step), Batch(step_fraction), xsimd::max(step, Batch(shortest_step)));
    // The last step ends on the horizon.
    const Batch start = now.angle;
    const auto is_last = (periods_left_ == 1) & (start + step >= full_turn);
    step = xsimd::select(is_last, full_turn - start, step);

    kick(planet_, binary.stage(now, now, splitting::opening_kick * step));
    for (int index = 0; index < splitting::stages; ++index) {
      const auto next = Anomaly<Batch>::at(start + splitting::drift_ends[index] * step);
      const Stage<Batch> stage = binary.stage(now, next, splitting::kicks[index] * step);
      drift(planet_, stage);
      kick(planet_, stage);
      now = next;
    }
  }

  // Keeps the clock below a full turn, where it is precise enough for the shortest steps.
  void wrap(Anomaly<Batch>& now) {
    const Batch turns = xsimd::select(now.angle >= full_turn, Batch(1), Batch(0));
    if (xsimd::all(turns == 0)) return;
    now = Anomaly<Batch>::at(now.angle - turns * full_turn);
    next_test_ -= turns * full_turn;
    periods_left_ -= turns;
  }

  void refill(std::size_t lane) {
    const Job& job = jobs_[lane] = queue_.take();
    if (job.trial == nullptr) return set_lane(periods_left_, lane, 0);
    const Orbit& orbit = job.orbits.front();
    set_lane(planet_, lane, orbit.planet);
    set_lane(e_, lane, job.trial->e);
    set_lane(mu_, lane, job.trial->mu);
    set_lane(anomaly_, lane, 0);
    set_lane(next_test_, lane, time_between_tests);
    set_lane(periods_left_, lane, static_cast<double>(horizon_ - orbit.period));
  }

  void settle(std::size_t lane, bool lost) {
    const auto [trial, orbits] = jobs_[lane];
    if (trial == nullptr) return;
    if (lost) {
      trial->lose(orbits.front());
    } else if (periods_left_.get(lane) == 0) {
      orbits.front() = {get_lane(planet_, lane), Status::survived, horizon_};
    } else if (!trial->abandoned) {
      return;
    }
    refill(lane);
  }

  Planet<Batch> planet_{};
  Batch e_ = 0;
  Batch mu_ = 0;
  Batch anomaly_ = 0;
  Batch next_test_ = 0;  // In time since the last pericentre.
  Batch periods_left_ = 0;
  JobQueue& queue_;
  std::int64_t horizon_;
  std::array<Job, Batch::size> jobs_;
};

}  // namespace

void take_adaptive_steps(std::span<Trial> trials, const Integration& integration) {
  JobQueue queue;
  for (std::size_t phase = 0; phase < trials.front().orbits.size(); ++phase)
    for (Trial& trial : trials)
      if (trial.orbits[phase].status == Status::close) queue.add(trial, trial.orbits.subspan(phase, 1));
  queue.share_out(Batch::size, [&] { AdaptiveStepper(queue, integration).run(); });
}

}  // namespace orrery::physics
