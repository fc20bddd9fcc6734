#include "bench/sampler.hpp"

#include <algorithm>

#include <orrery/core/cuda.hpp>

namespace orrery::app::bench {

bool Sampler::lap(Index steps) {
  if (device_ == Device::cuda) cuda::synchronise();
  if (part_ == Part::start) {
    samples_ = {1e6 * since_lap_.seconds()};
    return false;
  }
  if (since_warm_) {
    samples_.push_back(1e6 * since_lap_.seconds() / static_cast<double>(steps));
  } else {
    since_warm_.emplace();
  }
  since_lap_ = {};
  return samples_.size() < 3 || since_warm_->seconds() < seconds_;
}

void Sampler::repeat(Index steps, const std::function<void()>& round) {
  do {
    round();
  } while (lap(steps));
}

double Sampler::median() const {
  std::vector<double> sorted = samples_;
  std::ranges::sort(sorted);
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

}  // namespace orrery::app::bench
