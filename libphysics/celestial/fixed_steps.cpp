// Orbits that keep away from the stars take the same steps in every binary period, so the stars' part of each
// stage is tabulated once. Each SIMD lane holds one system's table, and follows several of its orbits at
// once.

#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "ensemble.hpp"
#include "lanes.hpp"

namespace orrery::physics {
namespace {

// Enough independent orbits to hide the latency of a stage. AVX-512 can keep five in its registers; without
// it they spill anyway, and ten are 15% quicker.
constexpr std::size_t orbits_per_lane = XSIMD_WITH_AVX512F ? 5 : 10;

// A stopped orbit is NaN, which costs nothing to carry along and cannot come back.
constexpr double stopped = std::numeric_limits<double>::quiet_NaN();

template <class Real, int dimensions>
class FixedStepper {
 public:
  using Batch = xsimd::batch<Real>;
  static constexpr std::size_t lanes = Batch::size;

  FixedStepper(JobQueue& queue, int steps)
      : queue_(queue),
        step_(full_turn / steps),
        stages_(static_cast<std::size_t>(steps) * splitting::stages) {
    for (int step = 0; step < steps; ++step) {
      for (int stage = 0; stage < splitting::stages; ++stage) {
        const double angle = (step + splitting::drift_end(stage)) * step_;
        clock_.push_back({angle, {std::sin(angle), std::cos(angle)}});
      }
    }
  }

  void run() {
    for (std::size_t lane = 0; lane < lanes; ++lane) refill(lane);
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
      for (std::size_t lane = 0; lane < lanes; ++lane)
        if (newly_stopped.get(lane) > 0 || lanes_[lane].finish == period_) settle(lane);
    }
  }

 private:
  using Planets = std::array<Body<Batch, dimensions>, orbits_per_lane>;
  static constexpr std::int64_t idle = std::numeric_limits<std::int64_t>::max();

  struct Lane {
    Job job;
    std::int64_t finish = idle;  // The value of `period_` at which its orbits reach the horizon.
  };

  struct Tick {
    double angle = 0;
    Anomaly<double> anomaly;
  };

  void advance_one_period() {
    Planets planets = planets_;
    for (auto step = stages_.begin(); step != stages_.end(); step += splitting::stages) {
#pragma GCC unroll 1
      for (const Stage<Batch>& stage : std::span(step, splitting::stages)) {
#pragma GCC unroll 16
        for (Body<Batch, dimensions>& planet : planets) drift(planet, stage);
#pragma GCC unroll 16
        for (Body<Batch, dimensions>& planet : planets) kick(planet, stage);
      }
#pragma GCC unroll 16
      for (std::size_t slot = 0; slot < orbits_per_lane; ++slot) {
        Body<Batch, dimensions>& planet = planets[slot];
        const auto is_close = squared_norm(planet.position) < close_radius_squared_;
        came_close_[slot] = xsimd::select(is_close, Batch(1), came_close_[slot]);
        planet.position[0] = xsimd::select(is_bound(planet) & !is_close, planet.position[0], Batch(stopped));
      }
    }
    planets_ = planets;
  }

  Batch count_running() const {
    Batch count(0);
    for (const Body<Batch, dimensions>& planet : planets_)
      count += xsimd::select(xsimd::isnan(planet.position[0]), Batch(0), Batch(1));
    return count;
  }

  void refill(std::size_t lane) {
    const Job job = queue_.take();
    lanes_[lane] = {job, job.trial == nullptr ? idle : period_ + job.trial->plan.periods};
    for (Body<Batch, dimensions>& planet : planets_) set_lane(planet.position[0], lane, stopped);
    if (job.trial == nullptr) return;

    for (std::size_t slot = 0; slot < job.orbits.size(); ++slot) {
      set_lane(planets_[slot], lane, with_opening_kick(job.orbits[slot].body, *job.trial, 1));
      set_lane(came_close_[slot], lane, 0);
    }
    set_lane(close_radius_squared_, lane, std::pow(job.trial->plan.close_radius, 2));
    const Binary binary(job.trial->e, job.trial->mu);
    double time = 0;
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const int stage = static_cast<int>(index % splitting::stages);
      const auto& [angle, anomaly] = clock_[index];
      const double start = std::exchange(time, binary.time(angle, anomaly.sine));
      set_lane(stages_[index], lane,
               binary.stage(time - start, anomaly, splitting::joined_kick(stage) * step_));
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
      const Body<double, 3> planet = get_lane(planets_[slot], lane);
      if (!std::isnan(planet.position[0])) {
        if (period_ == finish)
          orbit = {with_opening_kick(planet, trial, -1), Status::survived, trial.plan.periods};
        any_left = period_ < finish;
      } else if (came_close_[slot].get(lane) > 0) {
        // Adaptive steps repeat the last period.
        orbit = {with_opening_kick(get_lane(period_start_[slot], lane), trial, -1), Status::close,
                 trial.plan.periods - (finish - period_) - 1};
      } else {
        trial.lose(orbit);
      }
    }
    if (!any_left || trial.abandoned) refill(lane);
  }

  Planets planets_{};
  Planets period_start_{};
  std::array<Batch, orbits_per_lane> came_close_{};  // 1 if that is why an orbit stopped.
  Batch close_radius_squared_ = 0;
  JobQueue& queue_;
  std::int64_t period_ = 0;
  double step_;
  std::vector<Stage<Batch>> stages_;
  std::vector<Tick> clock_;  // At the end of each stage.
  std::array<Lane, lanes> lanes_;
};

}  // namespace

void take_fixed_steps(std::span<Trial> trials, Device device) {
  const auto kind_of = [](const Plan& plan) { return std::tuple(plan.in_float64, plan.planar, plan.steps); };
  for (const auto& [kind, alike] : group(trials, kind_of)) {
    // Every system's first orbits go first, so that a loss among them saves starting the rest.
    JobQueue queue;
    const std::size_t phases = alike.front()->orbits.size();
    for (std::size_t first = 0; first < phases; first += orbits_per_lane)
      for (Trial* trial : alike)
        if (!trial->plan.starts_close)
          queue.add(*trial, trial->orbits.subspan(first, std::min(orbits_per_lane, phases - first)));
    const auto [in_float64, planar, steps] = kind;
    if (device == Device::cuda) {
      take_fixed_steps_on_gpu(queue, in_float64, planar, steps);
    } else {
      queue.share_out<FixedStepper>(in_float64, planar, steps);
    }
  }
}

}  // namespace orrery::physics
