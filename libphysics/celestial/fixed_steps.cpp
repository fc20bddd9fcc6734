// Orbits that keep away from the stars take the same steps in every binary period, so the stars' part of each
// stage is tabulated once. Each SIMD lane holds one system's table, and follows several of its orbits at
// once.

#include <limits>
#include <numbers>

#include "ensemble.hpp"
#include "lanes.hpp"

namespace orrery::physics {
namespace {

// Enough independent orbits to hide the latency of a stage. AVX-512 can keep five in its registers; without
// it they spill anyway, and ten are 15% quicker.
constexpr std::size_t orbits_per_lane = XSIMD_WITH_AVX512F ? 5 : 10;

// A stopped orbit is NaN, which costs nothing to carry along and cannot come back.
constexpr double stopped = std::numeric_limits<double>::quiet_NaN();

template <class Real>
class FixedStepper {
 public:
  using Batch = xsimd::batch<Real>;

  FixedStepper(JobQueue& queue, const Integration& integration)
      : queue_(queue),
        horizon_(integration.periods),
        step_(2 * std::numbers::pi / integration.steps),
        stages_(static_cast<std::size_t>(integration.steps) * splitting::stages) {
    for (int step = 0; step < integration.steps; ++step)
      for (const double end : splitting::drift_ends)
        clock_.push_back(Anomaly<double>::at((step + end) * step_));
  }

  void run() {
    for (std::size_t lane = 0; lane < Batch::size; ++lane) refill(lane);
    while (true) {
      std::int64_t next_finish = idle;
      for (const Lane& lane : lanes_) next_finish = std::min(next_finish, lane.finish);
      if (next_finish == idle) return;

      const Batch running = count_running();
      do {
        period_start_ = planets_;
        advance_one_period();
      } while (++period_ < next_finish && xsimd::all(count_running() == running));
      const Batch newly_stopped = running - count_running();
      for (std::size_t lane = 0; lane < Batch::size; ++lane)
        if (newly_stopped.get(lane) > 0 || lanes_[lane].finish == period_) settle(lane);
    }
  }

 private:
  using Planets = std::array<Planet<Batch>, orbits_per_lane>;
  static constexpr std::int64_t idle = std::numeric_limits<std::int64_t>::max();
  static constexpr Anomaly<double> pericentre{0, 0, 1};

  struct Lane {
    Job job;
    std::int64_t finish = idle;  // The value of `period_` at which its orbits reach the horizon.
  };

  void advance_one_period() {
    Planets planets = planets_;
    for (auto step = stages_.begin(); step != stages_.end(); step += splitting::stages) {
#pragma GCC unroll 1
      for (const Stage<Batch>& stage : std::span(step, splitting::stages)) {
#pragma GCC unroll 16
        for (Planet<Batch>& planet : planets) drift(planet, stage);
#pragma GCC unroll 16
        for (Planet<Batch>& planet : planets) kick(planet, stage);
      }
#pragma GCC unroll 16
      for (Planet<Batch>& planet : planets) {
        const auto goes_on = is_bound(planet) & (squared_norm(planet.position) >= close_radius_squared_);
        planet.position[0] = xsimd::select(goes_on, planet.position[0], Batch(stopped));
      }
    }
    planets_ = planets;
  }

  Batch count_running() const {
    Batch count(0);
    for (const Planet<Batch>& planet : planets_)
      count += xsimd::select(xsimd::isnan(planet.position[0]), Batch(0), Batch(1));
    return count;
  }

  // The table joins each step's last kick to the next one's first, so velocities in the lanes are one opening
  // kick ahead. `direction` is 1 on the way in and -1 on the way out.
  Planet<> with_opening_kick(Planet<> planet, const Trial& trial, double direction) const {
    kick(
        planet,
        Binary(trial.e, trial.mu).stage(pericentre, pericentre, direction * splitting::opening_kick * step_));
    return planet;
  }

  void refill(std::size_t lane) {
    const Job job = queue_.take();
    lanes_[lane] = {job, job.trial == nullptr ? idle : period_ + horizon_};
    for (Planet<Batch>& planet : planets_) set_lane(planet.position[0], lane, stopped);
    if (job.trial == nullptr) return;

    for (std::size_t slot = 0; slot < job.orbits.size(); ++slot)
      set_lane(planets_[slot], lane, with_opening_kick(job.orbits[slot].planet, *job.trial, 1));
    set_lane(close_radius_squared_, lane, job.trial->close_radius * job.trial->close_radius);
    const Binary binary(job.trial->e, job.trial->mu);
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const std::size_t stage = index % splitting::stages;
      const double kick =
          splitting::kicks[stage] + (stage + 1 == splitting::stages ? splitting::opening_kick : 0);
      set_lane(stages_[index], lane,
               binary.stage(index == 0 ? pericentre : clock_[index - 1], clock_[index], kick * step_));
    }
  }

  // Records the orbits of a lane that stopped in the last period or reached the horizon.
  void settle(std::size_t lane) {
    const auto& [job, finish] = lanes_[lane];
    Trial& trial = *job.trial;
    bool any_left = false;
    for (std::size_t slot = 0; slot < job.orbits.size(); ++slot) {
      Orbit& orbit = job.orbits[slot];
      if (orbit.status != Status::distant) continue;
      const Planet<> planet = get_lane(planets_[slot], lane);
      if (!std::isnan(planet.position[0])) {
        if (period_ == finish) orbit = {with_opening_kick(planet, trial, -1), Status::survived, horizon_};
        any_left = period_ < finish;
      } else if (trial.close_radius > 0) {
        // Adaptive steps repeat the last period, and find out whether it escaped or only came close.
        orbit = {with_opening_kick(get_lane(period_start_[slot], lane), trial, -1), Status::close,
                 horizon_ - (finish - period_) - 1};
      } else {
        trial.lose(orbit);
      }
    }
    if (!any_left || trial.abandoned) refill(lane);
  }

  Planets planets_{};
  Planets period_start_{};
  Batch close_radius_squared_ = 0;
  JobQueue& queue_;
  std::int64_t horizon_;
  std::int64_t period_ = 0;
  double step_;
  std::vector<Stage<Batch>> stages_;
  std::vector<Anomaly<double>> clock_;  // At the end of each stage.
  std::array<Lane, Batch::size> lanes_;
};

}  // namespace

template <class Real>
void take_fixed_steps(std::span<Trial* const> trials, const Integration& integration) {
  if (trials.empty()) return;
  // Every system's first orbits go first, so that a loss among them saves starting the rest.
  JobQueue queue;
  const std::size_t phases = trials.front()->orbits.size();
  for (std::size_t first = 0; first < phases; first += orbits_per_lane)
    for (Trial* trial : trials)
      queue.add(*trial, trial->orbits.subspan(first, std::min(orbits_per_lane, phases - first)));
  queue.share_out(xsimd::batch<Real>::size, [&] { FixedStepper<Real>(queue, integration).run(); });
}

template void take_fixed_steps<float>(std::span<Trial* const>, const Integration&);
template void take_fixed_steps<double>(std::span<Trial* const>, const Integration&);

}  // namespace orrery::physics
