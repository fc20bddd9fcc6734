#pragma once

#include <functional>

#include <orrery/ml/inference/target.hpp>

namespace orrery::inference {

struct Tempering {
  Index particles = 1000;
  // Where the particles come from. It must not vanish where the target has mass. The default is uniform: the
  // prior.
  const Proposal* start = nullptr;
  double kept = 0.6;  // The part of the effective sample size that each step keeps.
  // After each step the particles are moved until they forget where they were, or for this many moves.
  Index most_moves = 100;
  std::function<void(double beta)> on_step;
};

struct Tempered {
  Samples samples;  // Of equal weight.
  double log_evidence = 0;
  int steps = 0;
  Index moves = 0;  // Of each particle.
};

// Sequential Monte Carlo (Del Moral, Doucet & Jasra 2006) along start^(1 - beta) target^beta, from beta = 0
// to 1.
Tempered temper(const Target& target, const Tempering& options, const RandomStream& random);

}  // namespace orrery::inference
