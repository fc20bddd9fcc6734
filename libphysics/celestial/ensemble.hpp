#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <tbb/parallel_for.h>

#include <orrery/core/threads.hpp>
#include <orrery/physics/survival.hpp>

namespace orrery::physics {

enum class Status { distant, close, lost, survived };

struct Orbit {
  Planet<> planet;
  Status status = Status::distant;
  std::int64_t period = 0;  // The planet is as it was after this many binary periods.
};

// The orbits of one system. Distant ones take fixed steps, and close ones adaptive steps.
struct Trial {
  double e = 0;
  double mu = 0;            // At most 0.5.
  double close_radius = 0;  // An orbit is close from when it first comes this near to the barycentre.
  std::span<Orbit> orbits;
  bool stops_at_first_loss = false;
  std::atomic<bool> abandoned = false;

  void lose(Orbit& orbit) {
    orbit.status = Status::lost;
    if (stops_at_first_loss) abandoned = true;
  }
};

// Follows every distant orbit until it is lost, comes close or survives. `Real` is float or double.
template <class Real>
void take_fixed_steps(std::span<Trial* const> trials, const Integration& integration);

// Follows every close orbit until it is lost or survives.
void take_adaptive_steps(std::span<Trial> trials, const Integration& integration);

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

  // Calls `work` on as many threads as the jobs can keep busy.
  template <class Work>
  void share_out(std::size_t lanes, Work work) {
    const std::size_t vectors = (jobs_.size() + lanes - 1) / lanes;
    if (vectors == 1) work();
    if (vectors > 1)
      tbb::parallel_for(0, std::min<int>(threads(), static_cast<int>(vectors)), [&](int) { work(); });
  }

 private:
  std::vector<Job> jobs_;
  std::atomic<std::size_t> next_ = 0;
};

}  // namespace orrery::physics
