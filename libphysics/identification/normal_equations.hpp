#pragma once

#include "selection.hpp"
#include "shooting.hpp"

namespace orrery::physics::identification {

// Gauss and Newton's equations for a shot. Each start touches only its own stretch, so the starts are
// eliminated (Schur's complement), and what is left has only the parameters.
class NormalEquations {
 public:
  NormalEquations(const Shooting& shooting, const Shooting::Shot& shot, const Shooting::Weights& weights);

  // Without priors. Each start's own curvature is raised by the share `damping`.
  Quadratic reduced(double damping = 0) const;
  // The steps of the starts that go with this step of the parameters.
  Matrix start_steps(const Vector& step, double damping) const;
  // Each stretch's part of the reduced gradient: [stretches, parameters].
  Matrix gradient_parts() const;

 private:
  // The start's rows of a stretch's equations, divided by the Cholesky factor of their first columns.
  struct Eliminated {
    Matrix factor, rest;
  };
  Eliminated eliminate(Index stretch, double damping) const;

  Indices indices_;
  Index width_;                // Of a start.
  Matrix sum_;                 // J'J over the parameters and the residuals.
  std::vector<Matrix> heads_;  // Each start's rows of J'J.
  Matrix gradients_;
};

}  // namespace orrery::physics::identification
