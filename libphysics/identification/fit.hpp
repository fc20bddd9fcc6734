#pragma once

#include "normal_equations.hpp"

namespace orrery::physics::identification {

// One family's fit to some stretches of the recordings, by Levenberg and Marquardt's method on simulated
// parts of them. Copies are cheap, so a move can be tried and dropped.
class Fit {
 public:
  Fit(const Grid& grid, std::shared_ptr<const Family> family, Estimate estimate, Stretches stretches);

  // Starts again on parts of about this many steps, from the states fitted so far.
  void cut_into(Index steps);
  void refine(int most_iterations);
  // Takes up the parameters that earn their penalties, and drops those that do not.
  void reselect();
  // Doubles the parts while the model still follows them to within the noise: the longer they are, the more
  // closely they settle it.
  void lengthen(Index most_steps);
  // Moves to another estimate with the same parameters used, and settles the starts for it.
  void adopt(const Vector& used_values, const Matrix& starts);

  const Estimate& estimate() const { return estimate_; }
  // With the scales that were learnt.
  const Parameters& parameters() const { return parameters_; }
  Index steps() const { return steps_; }
  const Shooting& shooting() const { return *shooting_; }
  const Shooting::Shot& shot() const { return shot_; }
  const Shooting::Weights& weights() const { return weights_; }

  // With the penalties, under the weights of `judge`, which has the same parts.
  double score(const Fit& judge) const;
  // One deviation of each used parameter: the larger of what the misfit implies and what the parts'
  // disagreement does.
  Vector uncertainties() const;

 private:
  void use(Estimate estimate);
  double objective(const Shooting::Shot& shot) const;
  Quadratic with_priors(Quadratic quadratic, const Estimate& estimate) const;
  void learn_scales(const Quadratic& data);
  Vector bounded_step(Quadratic quadratic) const;
  bool take_step(const NormalEquations& equations, double& damping);

  const Grid* grid_;
  std::shared_ptr<const Family> family_;
  Parameters parameters_;
  Estimate estimate_;
  Stretches stretches_;
  Index steps_ = 0;
  Matrix states_;  // The best so far, at every node.
  std::shared_ptr<const Simulator> simulator_;
  std::shared_ptr<const Shooting> shooting_;
  Shooting::Shot shot_;
  Shooting::Weights weights_;
};

}  // namespace orrery::physics::identification
