#pragma once

#include <array>
#include <memory>
#include <span>

#include <orrery/ml/inference/mixture.hpp>

namespace orrery::inference {

// The density start^(1 - beta) target^beta. With no start, that is uniform.
struct Blend {
  const Target& target;
  const Proposal* start = nullptr;
  double beta = 1;

  double log_density(Point point, double log_target) const {
    return beta * log_target + (start != nullptr && beta < 1 ? (1 - beta) * start->log_density(point) : 0);
  }
};

// Metropolis moves shaped by a fixed set of guide samples: fresh draws from a mixture fitted to them, steps
// within its components, steps along their differences, and the target's own jumps.
class Kernel {
 public:
  Kernel(const Blend& blend, Samples guides, const RandomStream& random);

  void move(std::span<double> point, double& log_target, Index moves, RandomStream& random) const;

 private:
  // Returns the logarithm of Hastings's ratio.
  double propose(Point from, RandomStream& random, std::span<double> to) const;
  double step_in_mixture(Point from, RandomStream& random, std::span<double> to) const;
  void add_difference(RandomStream& random, std::span<double> point) const;

  Blend blend_;
  Samples guides_;
  Mixture mixture_;
};

// Each half of a population is moved by a kernel fitted to the other. One fitted to the very points that it
// moves would push them away from where they are, and bias the evidence.
std::array<std::unique_ptr<Kernel>, 2> crossed_kernels(const Blend& blend,
                                                       const std::array<Samples, 2>& halves,
                                                       const RandomStream& random);

}  // namespace orrery::inference
