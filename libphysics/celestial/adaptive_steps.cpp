// Orbits that come near the stars take steps in proportion to their shortest time scale. Each SIMD lane holds
// one orbit, with a clock of its own.

#include <cmath>

#include "adaptive.hpp"
#include "ensemble.hpp"
#include "lanes.hpp"

namespace orrery::physics {
namespace {

// Enough independent vectors to hide the latency of a stage.
constexpr std::size_t walker_count = 2;

template <class Real, int dimensions>
class AdaptiveStepper {
 public:
  using Batch = xsimd::batch<Real>;
  static constexpr std::size_t lanes = walker_count * Batch::size;

  explicit AdaptiveStepper(JobQueue& queue) : queue_(queue) {}

  void run() {
    for (std::size_t lane = 0; lane < lanes; ++lane) refill(lane);
    while (std::ranges::any_of(jobs_, [](const Job& job) { return job.trial != nullptr; })) {
      const auto lost = walk_until_an_orbit_ends();
      for (std::size_t lane = 0; lane < lanes; ++lane)
        settle(lane, lost[lane / Batch::size].get(lane % Batch::size) > 0);
    }
  }

 private:
  // Returns 1 for each orbit that is lost. An idle lane has fewer than 0 periods left.
  std::array<Batch, walker_count> walk_until_an_orbit_ends() {
    std::array<Batch, walker_count> lost;
    for (bool any_ended = false; !any_ended;) {
#pragma GCC unroll 4
      for (auto& walker : walkers_) walker.begin_step();
#pragma GCC unroll 6
      for (int stage = 0; stage < splitting::stages; ++stage) {
#pragma GCC unroll 4
        for (auto& walker : walkers_) walker.take_stage(stage);
      }
#pragma GCC unroll 4
      for (std::size_t index = 0; index < walker_count; ++index) {
        auto& walker = walkers_[index];
        const auto is_lost = walker.end_step();
        lost[index] = xsimd::select(is_lost, Batch(1), Batch(0));
        any_ended |= xsimd::any(((is_lost | walker.is_too_close()) & (walker.periods_left > 0)) |
                                (walker.periods_left == 0));
      }
    }
    return lost;
  }

  void refill(std::size_t place) {
    auto& walker = walkers_[place / Batch::size];
    const std::size_t lane = place % Batch::size;
    const Job& job = jobs_[place] = queue_.take();
    if (job.trial == nullptr) return set_lane(walker.periods_left, lane, -1);
    const Trial& trial = *job.trial;
    const Orbit& orbit = job.orbits.front();
    const Walker<double, 3> fresh;
    set_lane(walker.body, lane, orbit.body);
    set_lane(walker.binary, lane, Binary(trial.e, trial.mu));
    set_lane(walker.longest_step, lane, full_turn / trial.plan.adaptive_steps);
    set_lane(walker.periods_left, lane, static_cast<double>(trial.plan.periods - orbit.period));
    set_lane(walker.now.sine, lane, std::sin(orbit.anomaly));
    set_lane(walker.now.cosine, lane, std::cos(orbit.anomaly));
    set_lane(walker.angle, lane, orbit.anomaly);
    set_lane(walker.until_test, lane, fresh.until_test);
    set_lane(walker.last_rate_squared, lane, fresh.last_rate_squared);
  }

  void settle(std::size_t place, bool lost) {
    const auto [trial, orbits] = jobs_[place];
    if (trial == nullptr) return;
    const auto& walker = walkers_[place / Batch::size];
    const std::size_t lane = place % Batch::size;
    if (lost) {
      trial->lose(orbits.front());
    } else if (walker.periods_left.get(lane) == 0) {
      orbits.front() = {get_lane(walker.body, lane), Status::survived, trial->plan.periods};
    } else if (xsimd::select(walker.is_too_close(), Batch(1), Batch(0)).get(lane) > 0) {
      orbits.front() =
          paused(get_lane(walker.body, lane), *trial, walker.periods_left.get(lane), walker.angle.get(lane),
                 {walker.now.sine.get(lane), walker.now.cosine.get(lane)});
      if (!math::is_float32<Real>) trial->lose(orbits.front());  // It has hit a star.
    } else if (!trial->abandoned) {
      return;
    }
    refill(place);
  }

  std::array<Walker<Batch, dimensions>, walker_count> walkers_{};
  JobQueue& queue_;
  std::array<Job, lanes> jobs_;
};

}  // namespace

void take_adaptive_steps(std::span<Trial> trials, Device device) {
  for (const auto& [planar, alike] : group(trials, [](const Plan& plan) { return plan.planar; })) {
    // float32 leaves its closest encounters to float64.
    for (const bool in_float64 : {false, true}) {
      JobQueue queue;
      for (std::size_t phase = 0; phase < alike.front()->orbits.size(); ++phase)
        for (Trial* trial : alike)
          if (trial->orbits[phase].status == Status::close &&
              (in_float64 || !trial->plan.adaptive_in_float64))
            queue.add(*trial, trial->orbits.subspan(phase, 1));
      if (device == Device::cuda) {
        take_adaptive_steps_on_gpu(queue, in_float64, planar);
      } else {
        queue.share_out<AdaptiveStepper>(in_float64, planar);
      }
    }
  }
}

}  // namespace orrery::physics
