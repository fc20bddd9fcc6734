#include "fit.hpp"

#include <algorithm>
#include <map>

namespace orrery::physics::identification {

Fit::Fit(const Grid& grid, std::shared_ptr<const Family> family, Estimate estimate, Stretches stretches)
    : grid_(&grid),
      family_(std::move(family)),
      parameters_(family_->parameters),
      estimate_(std::move(estimate)),
      stretches_(std::move(stretches)),
      states_(grid.states),
      simulator_(std::make_shared<Simulator>(*family_, estimate_, grid)) {}

void Fit::cut_into(Index steps) {
  // A poor model's states are worse than the smooth curve's.
  for (Index part = 0; shooting_ && part < shot_.starts.rows(); ++part) {
    const auto [first, length] = shooting_->stretches()[part];
    const Matrix misses = shot_.paths[part] - grid_->states.middleRows(first, length + 1);
    const Vector rms = misses.leftCols(grid_->n).colwise().norm() / std::sqrt(length + 1);
    const bool is_close = (rms.array() < grid_->scales.noise.array()).all();
    states_.middleRows(first, length + 1) =
        is_close ? shot_.paths[part] : grid_->states.middleRows(first, length + 1);
  }
  steps_ = steps;
  shooting_ = std::make_shared<Shooting>(*grid_, *simulator_, cut(stretches_, steps));
  Matrix starts(std::ssize(shooting_->stretches()), states_.cols());
  for (Index part = 0; part < starts.rows(); ++part)
    starts.row(part) = states_.row(shooting_->stretches()[part].first);
  adopt(simulator_->used_values(estimate_), starts);
}

void Fit::adopt(const Vector& used_values, const Matrix& starts) {
  estimate_.values(simulator_->indices()) = used_values;
  shot_ = shooting_->shoot(used_values, starts);
  weights_ = shooting_->weigh(shot_);
}

void Fit::use(Estimate estimate) {
  estimate_ = std::move(estimate);
  const auto simulator = std::make_shared<Simulator>(*family_, estimate_, *grid_);
  shooting_ = std::make_shared<Shooting>(*grid_, *simulator, shooting_->stretches());
  simulator_ = simulator;
}

double Fit::objective(const Shooting::Shot& shot) const {
  double total = shooting_->chi_square(shot, weights_);
  for (Index k = 0; k < shot.values.size(); ++k) {
    const Parameter& parameter = parameters_[simulator_->indices()[k]];
    total += std::pow((shot.values[k] - parameter.rest) / parameter.scale, 2);
  }
  return total;
}

double Fit::score(const Fit& judge) const {
  return shooting_->chi_square(shot_, judge.weights_) + estimate_.penalties(parameters_);
}

Quadratic Fit::with_priors(Quadratic quadratic, const Estimate& estimate) const {
  for (Index k = 0; k < quadratic.gradient.size(); ++k) {
    const Parameter& parameter = parameters_[quadratic.indices[k]];
    const double precision = std::pow(parameter.scale, -2);
    quadratic.curvature(k, k) += precision;
    quadratic.gradient[k] += precision * (estimate.values[quadratic.indices[k]] - parameter.rest);
  }
  return quadratic;
}

// MacKay's (1992) rule: a group's variance is its sum of squares over the number of weights that the data
// settle.
void Fit::learn_scales(const Quadratic& data) {
  if (std::ranges::none_of(parameters_, &Parameter::group)) return;
  const Quadratic whole = with_priors(data, estimate_);
  const Matrix covariance = invert_positive(whole.curvature);
  const Vector best = shot_.values - covariance * whole.gradient;
  if (!best.allFinite()) return;
  std::map<int, std::pair<double, double>> sums;
  for (Index k = 0; k < best.size(); ++k) {
    const Parameter& parameter = parameters_[data.indices[k]];
    auto& [squares, settled] = sums[parameter.group];
    squares += std::pow(best[k] - parameter.rest, 2);
    settled += 1 - covariance(k, k) / std::pow(parameter.scale, 2);
  }
  for (Parameter& parameter : parameters_) {
    if (parameter.group == 0) continue;
    const auto [squares, settled] = sums[parameter.group];
    // Weights that the data do not yet touch keep their scale.
    if (settled > 0.05) parameter.scale = std::clamp(std::sqrt(squares / settled), 1e-6, 5.0);
  }
}

// The least of the quadratic, with each parameter that would pass its bound held there.
Vector Fit::bounded_step(Quadratic quadratic) const {
  const Index size = quadratic.gradient.size();
  Vector step = -solve_positive(quadratic.curvature, quadratic.gradient);
  for (Index round = 0; round < size; ++round) {
    Index first = -1;
    double least_share = 1;
    for (Index k = 0; k < size; ++k) {
      const double room = parameters_[quadratic.indices[k]].lower - shot_.values[k];
      if (step[k] < room && room / step[k] < least_share)
        std::tie(first, least_share) = std::pair(k, room / step[k]);
    }
    if (first < 0) break;
    const double room = parameters_[quadratic.indices[first]].lower - shot_.values[first];
    quadratic.gradient += room * quadratic.curvature.col(first);
    quadratic.curvature.row(first).setZero();
    quadratic.curvature.col(first).setZero();
    quadratic.curvature(first, first) = 1;
    quadratic.gradient[first] = -room;
    step = -solve_positive(quadratic.curvature, quadratic.gradient);
  }
  return step;
}

// Whether a step was found that gains enough to go on.
bool Fit::take_step(const NormalEquations& equations, double& damping) {
  const double before = objective(shot_);
  for (int attempt = 0; attempt < 8; ++attempt, damping = std::max(10 * damping, 1e-6)) {
    Quadratic quadratic = with_priors(equations.reduced(damping), estimate_);
    // A weight with no effect yet, as in a new network's first layer, is damped like the others.
    Vector scales(shot_.values.size());
    for (Index k = 0; k < scales.size(); ++k)
      scales[k] = std::pow(parameters_[quadratic.indices[k]].scale, 2);
    const Vector stiffness = quadratic.curvature.diagonal().cwiseProduct(scales);
    const double usual = median({stiffness.begin(), stiffness.end()});
    quadratic.curvature.diagonal() += damping * stiffness.cwiseMax(usual).cwiseQuotient(scales);
    const Vector step = bounded_step(quadratic);
    if (!step.allFinite()) continue;

    Vector values = shot_.values + step;
    for (Index k = 0; k < values.size(); ++k)
      values[k] = std::max(values[k], parameters_[quadratic.indices[k]].lower);
    Shooting::Shot trial = shooting_->shoot(values, shot_.starts + equations.start_steps(step, damping));
    const double gain = before - objective(trial);
    if (!(gain > 0)) {
      if (gain > -0.05) return false;
      continue;
    }
    shot_ = std::move(trial);
    estimate_.values(quadratic.indices) = shot_.values;
    const bool goes_on = gain > std::max(0.2, 1e-3 * before) || (attempt == 0 && damping > 1e-6);
    damping /= 10;
    return goes_on;
  }
  return false;
}

void Fit::refine(int most_iterations) {
  double damping = 1e-6;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const NormalEquations equations(*shooting_, shot_, weights_);
    learn_scales(equations.reduced());
    const bool goes_on = take_step(equations, damping);
    weights_ = shooting_->weigh(shot_);
    if (!goes_on) break;
  }
}

void Fit::reselect() {
  Estimate all = estimate_;
  for (Index index = 0; index < all.values.size(); ++index)
    all.used[index] = parameters_[index].penalty != pinned;
  const Simulator simulator(*family_, all, *grid_);
  const Shooting shooting(*grid_, simulator, shooting_->stretches());
  // A round's time grows as the square of the coordinates.
  for (int round = 0; round < (grid_->n <= 4 ? 5 : 2); ++round) {
    const Shooting::Shot shot{simulator.used_values(estimate_), shot_.starts, shot_.paths};
    const NormalEquations equations(shooting, shot, weights_);
    Quadratic quadratic = with_priors(equations.reduced(), estimate_);
    // To first order, a part of the machine could be made massless for nothing, and all its terms dropped.
    for (Index k = 0; k < shot.values.size(); ++k)
      if (const Parameter& parameter = parameters_[quadratic.indices[k]]; parameter.penalty == essential)
        quadratic.curvature(k, k) += std::pow(0.1 * parameter.scale, -2);
    const Estimate chosen = select_parameters(quadratic, parameters_, estimate_);
    if (chosen.used == estimate_.used) return;

    Fit trial = *this;
    trial.use(chosen);
    trial.adopt(trial.simulator_->used_values(chosen),
                shot_.starts + equations.start_steps(simulator.used_values(chosen) - shot.values, 0));
    trial.refine(10);
    if (!(trial.score(*this) < score(*this))) return;
    *this = trial;
  }
}

void Fit::lengthen(Index most_steps) {
  while (2 * steps_ <= most_steps && cut(stretches_, 2 * steps_).size() < shooting_->stretches().size()) {
    Fit trial = *this;
    trial.cut_into(2 * steps_);
    trial.refine(8);
    const auto misfit = [&](const Fit& fit) {
      return fit.shooting_->chi_square(fit.shot_, weights_) / fit.shooting_->freedom();
    };
    if (!(misfit(trial) < 1.06 * misfit(*this))) return;
    *this = trial;
  }
}

Vector Fit::uncertainties() const {
  const NormalEquations equations(*shooting_, shot_, weights_);
  const Matrix covariance = invert_positive(with_priors(equations.reduced(), estimate_).curvature);
  const Matrix pulls = equations.gradient_parts().lazyProduct(covariance);
  return covariance.diagonal().cwiseMax(pulls.colwise().squaredNorm().transpose()).cwiseSqrt();
}

}  // namespace orrery::physics::identification
