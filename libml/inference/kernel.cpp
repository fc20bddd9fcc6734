#include "kernel.hpp"

#include <algorithm>
#include <cmath>

#include <tbb/parallel_for.h>

namespace orrery::inference {
namespace {

// Step sizes are drawn afresh for every move, so that no tuning is needed and some suit every corner.
double log_uniform(double least, RandomStream& random) { return std::pow(least, random.uniform()); }

}  // namespace

Kernel::Kernel(const Blend& blend, Samples guides, const RandomStream& random)
    : blend_(blend), guides_(std::move(guides)), mixture_(guides_, blend.target.periodic, random) {}

double Kernel::step_in_mixture(Point from, RandomStream& random, std::span<double> to) const {
  thread_local std::vector<double> sizes;
  if (random.uniform() < 0.5) {
    sizes.assign(from.size(), log_uniform(0.15, random));
  } else {
    sizes.assign(from.size(), 0);
    const Index renewed = 1 + random.index((std::ssize(from) + 1) / 2);
    for (Index pick = 0; pick < renewed; ++pick) sizes[random.index(std::ssize(from))] = 1;
  }
  const double here = mixture_.step(from, sizes, random, to);
  return here - mixture_.log_density(to);
}

// Differential evolution (ter Braak & Vrugt 2008), in some of the coordinates.
void Kernel::add_difference(RandomStream& random, std::span<double> point) const {
  const Point first = guides_[random.index(guides_.size())];
  const Point second = guides_[random.index(guides_.size())];
  const double share = 1.3 * log_uniform(1 / static_cast<double>(point.size() + 1), random);
  const double scale = log_uniform(0.05, random);
  for (std::size_t which = 0; which < point.size(); ++which) {
    if (random.uniform() < share) point[which] += scale * (first[which] - second[which]);
  }
  for (const int which : blend_.target.periodic) point[which] -= std::floor(point[which]);
}

double Kernel::propose(Point from, RandomStream& random, std::span<double> to) const {
  const double kind = random.uniform();
  if (kind < 0.35) {
    mixture_.draw(random, to);
    return mixture_.log_density(from) - mixture_.log_density(to);
  }
  if (kind < 0.8) return step_in_mixture(from, random, to);

  std::ranges::copy(from, to.begin());
  const auto& jumps = blend_.target.jumps;
  if (kind < 0.85 && !jumps.empty()) {
    jumps[random.index(std::ssize(jumps))](to, random);
  } else if (kind < 0.88) {
    to[random.index(std::ssize(to))] = random.uniform();
  } else {
    add_difference(random, to);
  }
  return 0;
}

void Kernel::move(std::span<double> point, double& log_target, Index moves, RandomStream& random) const {
  std::vector<double> proposed(point.size());
  double here = blend_.log_density(point, log_target);
  for (Index done = 0; done < moves; ++done) {
    const double hastings = propose(point, random, proposed);
    if (std::ranges::any_of(proposed, [](double u) { return u <= 0 || u >= 1; }) ||
        std::ranges::equal(proposed, point))
      continue;
    const double proposed_target = blend_.target.log_density(proposed);
    const double there = blend_.log_density(proposed, proposed_target);
    if (std::log(random.uniform()) < there - here + hastings) {
      std::ranges::copy(proposed, point.begin());
      log_target = proposed_target;
      here = there;
    }
  }
}

std::array<std::unique_ptr<Kernel>, 2> crossed_kernels(const Blend& blend,
                                                       const std::array<Samples, 2>& halves,
                                                       const RandomStream& random) {
  std::array<std::unique_ptr<Kernel>, 2> kernels;
  tbb::parallel_for(0, 2, [&](int half) {
    kernels[half] = std::make_unique<Kernel>(blend, halves[1 - half], random.fold(half));
  });
  return kernels;
}

}  // namespace orrery::inference
