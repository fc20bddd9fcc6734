#pragma once

#include "simulator.hpp"

namespace orrery::physics::identification {

// Multiple shooting: free runs over short stretches, each from a start of its own, set against the
// measurements. The starts are unknowns like the parameters, so the noise in any one sample does not bias the
// fit.
class Shooting {
 public:
  Shooting(const Grid& grid, const Simulator& simulator, Stretches stretches);

  // The unknowns, and where they lead.
  struct Shot {
    Vector values;
    Matrix starts;
    std::vector<Matrix> paths;
  };
  Shot shoot(Vector values, Matrix starts) const;

  // What a misfit counts for.
  struct Weights {
    Vector columns;  // For each of q and v: 1 over the deviation of an independent sample.
    // A stretch whose mean square is above this counts only as its logarithm, so that a push by hand, or a
    // run that breaks down, cannot take over the fit.
    double tolerated = HUGE_VAL;
  };
  // From the misfit that is left, and from how far it is correlated in time.
  Weights weigh(const Shot& shot) const;
  double chi_square(const Shot& shot, const Weights& weights) const;
  double chi_square(const Shot& shot, const Weights& weights, Index stretch) const;
  // The measurements, less the unknowns.
  double freedom() const;

  // Gives each stretch's weighted residuals, as the last column of a matrix whose others are their
  // derivatives in its start and then the parameters. The stretches of one lane come in order, on one thread.
  static constexpr Index lanes = 4;
  using Visit = std::function<void(Index lane, Index stretch, const Matrix& lines)>;
  void linearise(const Shot& shot, const Weights& weights, const Visit& visit) const;
  // That last column alone, without the lower weight of a stretch that is not tolerated.
  Vector residuals(const Shot& shot, const Weights& weights, Index stretch) const;
  // The square root of that weight.
  double leniency(const Shot& shot, const Weights& weights, Index stretch) const;

  const Stretches& stretches() const { return stretches_; }
  const Simulator& simulator() const { return simulator_; }

 private:
  Matrix misfits(const Shot& shot, Index stretch) const;

  const Grid& grid_;
  const Simulator& simulator_;
  Stretches stretches_;
  Indices measurements_;  // In each stretch.
  // A loose tie of each start to the smooth curve, for a stretch with too few samples to settle it.
  Vector ties_;
};

}  // namespace orrery::physics::identification
