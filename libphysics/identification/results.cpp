#include "results.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::physics::identification {
namespace {

Tensor units_of(const Grid& grid, const IdentifyOptions& options) {
  return where(arange(grid.n) < grid.angles, scalar(options.degrees ? turn / 360 : 1), 1);
}

// Whole turns are taken out of an angle that stays within one, as when recordings were wrapped differently.
std::pair<double, double> range_of(const Grid& grid, Index column) {
  Vector values = grid.states.col(column);
  if (column < grid.angles) {
    const double centre = grid.centres[column];
    const double level = centre + turn * std::round((values[0] - centre) / turn);
    for (double& value : values) value = level + std::remainder(value - centre, turn);
  }
  const double margin = 0.02 * (values.maxCoeff() - values.minCoeff());
  return {values.minCoeff() - margin, values.maxCoeff() + margin};
}

}  // namespace

Machine for_users(const Grid& grid, const IdentifyOptions& options, const MachineFamily& family,
                  const Estimate& estimate) {
  const Index n = grid.n;
  Machine machine = family.machine(estimate);
  const Matrix by_column = matrix_of(machine.drive, n);
  Matrix drive = Matrix::Identity(n, n);
  Vector driven = Vector::Zero(n);
  for (std::size_t force = 0; force < family.driven.size(); ++force) {
    drive.row(family.driven[force]) = by_column.row(grid.force_columns[force]);
    driven[family.driven[force]] = 1;
  }
  Vector low(2 * n);
  Vector high(2 * n);
  for (Index column = 0; column < 2 * n; ++column)
    std::tie(low[column], high[column]) = range_of(grid, column);

  machine.units = units_of(grid, options);
  machine.drive = from_eigen(drive);
  machine.driven = from_eigen(driven);
  machine.low = from_eigen(low) / concatenate({machine.units, machine.units});
  machine.high = from_eigen(high) / concatenate({machine.units, machine.units});
  return machine;
}

Forecasts in_data_units(const Grid& grid, const IdentifyOptions& options, Forecasts forecasts) {
  for (Tensor* positions : {&forecasts.found, &forecasts.measured, &forecasts.errors})
    *positions /= units_of(grid, options);
  return forecasts;
}

EstimatedStates estimated_states(const Grid& grid, const IdentifyOptions& options, const Indices& driven) {
  const Tensor units = units_of(grid, options);
  Matrix forces = Matrix::Zero(grid.nodes(), grid.n);
  forces(Eigen::all, driven) = grid.forces(Eigen::all, grid.force_columns);
  return {grid.scales.step,
          from_eigen(grid.recording),
          from_eigen(grid.times),
          from_eigen(grid.states.leftCols(grid.n)) / units,
          from_eigen(grid.states.rightCols(grid.n)) / units,
          from_eigen(forces),
          from_eigen(grid.scales.noise) / units};
}

std::vector<FittedParameter> fitted_parameters(const Fit& fit) {
  const Vector uncertainties = fit.uncertainties();
  const Indices used = fit.estimate().used_indices();
  std::vector<FittedParameter> found;
  for (Index k = 0; k < std::ssize(used); ++k) {
    const Parameter& parameter = fit.parameters()[used[k]];
    if (uncertainties[k] < std::min(0.7 * parameter.scale, std::abs(fit.estimate().values[used[k]])))
      found.push_back({parameter.name, fit.estimate().values[used[k]], uncertainties[k]});
  }
  return found;
}

std::vector<std::string> wiring_remarks(const Grid& grid, const Machine& machine) {
  const Matrix drive = matrix_of(machine.drive, grid.n);
  const std::vector<double> driven = machine.driven.to_vector();
  std::vector<std::string> remarks;
  for (Index i = 0, force = 0; i < grid.n; ++i) {
    if (driven[i] == 0) continue;
    ++force;
    if (!grid.forces_are_placed)
      remarks.push_back(fmt::format("force {0} acts on q{1}, so it is f{1}", force, i + 1));
    if (drive(i, i) != 1) remarks.push_back(fmt::format("f{} acts with the gain {:.3g}", i + 1, drive(i, i)));
    if (i > 0 && drive(i, i - 1) != 0)
      remarks.push_back(fmt::format("f{} also pushes back on q{}", i + 1, i));
  }
  return remarks;
}

}  // namespace orrery::physics::identification
