#include "series_family.hpp"

#include <orrery/core/ops.hpp>

namespace orrery::physics::identification {
namespace {

Parameters& with_weights(Parameters& parameters, const std::vector<Term>& terms) {
  for (const Term& term : terms) parameters.push_back({.penalty = term.penalty});
  return parameters;
}

}  // namespace

SeriesFamily::SeriesFamily(const Grid& grid, std::vector<Term> terms, std::vector<Channel> channels,
                           const Wiring& wiring)
    : grid_(grid),
      terms_(std::move(terms)),
      outside_(grid, std::move(channels), wiring, with_weights(parameters, terms_)) {
  driven = wiring.driven;
}

Machine SeriesFamily::machine(const Tensor& values, const std::vector<bool>& used) const {
  std::vector<Term> kept;
  Indices indices;
  for (Index t = 0; t < std::ssize(terms_); ++t) {
    if (!used[t] && t >= grid_.n) continue;
    kept.push_back(terms_[t]);
    indices.push_back(t);
  }
  Machine machine = outside_.machine(values);
  machine.series = series_of(kept, grid_);
  machine.series.weights = take(values, tensor(indices));
  return machine;
}

void SeriesFamily::calibrate(Estimate& estimate) {
  const double softness = estimate.values[outside_.softness_index()];
  estimate.values /= std::abs(estimate.values[driven.empty() ? 0 : outside_.gain_index(0)]);
  estimate.values[outside_.softness_index()] = softness;
  const Matrix mass = typical_mass(machine(estimate), grid_);
  outside_.calibrate(mass, parameters, estimate);

  const Scales& scales = grid_.scales;
  const Vector roots = mass.diagonal().cwiseSqrt();
  const double energy = roots.cwiseProduct(scales.speeds).squaredNorm();
  for (Index t = 0; t < std::ssize(terms_); ++t) {
    const Term& term = terms_[t];
    // Over small swings a cosine changes little, so its weight is large beside the energy.
    const double reach = term.wave.isZero(0) ? 1 : std::min(term.wave.cwiseAbs().dot(scales.swings), 1.0);
    parameters[t].scale = term.mass.size() == 0
                              ? 10 * energy / (reach * reach)
                              : term.mass.cwiseProduct(roots * roots.transpose()).maxCoeff();
    if (t < grid_.n) parameters[t].rest = estimate.values[t];
  }
  if (!driven.empty()) return;
  parameters[0].penalty = pinned;
  estimate.used[0] = false;
}

Matrix typical_mass(const Machine& machine, const Grid& grid) {
  const Tensor q = slice(from_eigen(grid.states.leftCols(grid.n)), 0, 0, to_end, grid.nodes() / 500 + 1);
  return matrix_of(mean(machine.mass_matrix(q), 0), grid.n);
}

Start<MachineFamily> start_series(const Grid& grid, const Stretches& stretches) {
  const std::vector<Term> terms = dictionary(grid);
  Balance best;
  for (const Wiring& wiring : possible_wirings(grid)) {
    Balance found =
        balance(std::make_shared<SeriesFamily>(grid, terms, all_channels(grid), wiring), grid, stretches);
    found.score += wiring.penalty();
    if (!best.family || found.score < best.score) best = found;
  }
  best.family->calibrate(best.estimate);
  return {best.family, best.estimate};
}

}  // namespace orrery::physics::identification
