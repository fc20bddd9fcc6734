#include "outside_forces.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::physics::identification {

std::vector<Wiring> possible_wirings(const Grid& grid) {
  std::vector<Wiring> wirings;
  if (grid.forces_are_placed) {
    wirings.push_back({grid.force_columns});
  } else {
    // The forces keep their order, so each choice of as many coordinates is one wiring.
    std::vector<int> chosen(grid.n);
    std::fill_n(chosen.begin(), grid.force_columns.size(), 1);
    do {
      Indices& driven = wirings.emplace_back().driven;
      for (Index i = 0; i < grid.n; ++i)
        if (chosen[i] == 1) driven.push_back(i);
    } while (std::ranges::prev_permutation(chosen).found);
  }
  for (const Wiring& wiring : std::vector(wirings))
    if (std::ranges::any_of(wiring.driven, [&](Index i) { return i > 0 && i < grid.angles; }))
      wirings.push_back({wiring.driven, true});
  return wirings;
}

OutsideForces::OutsideForces(const Grid& grid, std::vector<Channel> channels, Wiring wiring,
                             Parameters& parameters)
    : grid_(grid),
      channels_(std::move(channels)),
      wiring_(std::move(wiring)),
      first_(std::ssize(parameters)),
      directions_(grid.n, std::ssize(channels_)),
      mobilities_(Vector::Zero(std::ssize(channels_))) {
  for (Index c = 0; c < directions_.cols(); ++c) directions_.col(c) = channels_[c].direction;
  speeds_ = grid.states.rightCols(grid.n).lazyProduct(directions_).colwise().norm() / std::sqrt(grid.nodes());
  for (const auto& [kind, penalty] : {std::pair{"viscous", &Channel::viscous},
                                      {"dry", &Channel::dry},
                                      {"quadratic", &Channel::quadratic}}) {
    for (const Channel& channel : channels_)
      parameters.push_back(
          {.penalty = channel.*penalty, .lower = 0, .name = fmt::format("{}_{}", kind, channel.name)});
  }
  parameters.push_back({.rest = 0.01, .scale = 0.2, .penalty = 8, .lower = 0.002, .name = "dry_softness"});
  parameters.push_back(
      {.scale = turn / grid.scales.period, .penalty = grid.n > 1 ? 3 : pinned, .lower = 0, .name = "drag"});
  for (const Index i : wiring_.driven) parameters.push_back({.name = fmt::format("gain_{}", i + 1)});
}

void OutsideForces::calibrate(const Matrix& mass, Parameters& parameters, Estimate& estimate) {
  const Index count = directions_.cols();
  mobilities_ = directions_.cwiseProduct(solve_positive(mass, directions_)).colwise().sum();
  for (Index c = 0; c < count; ++c) {
    const double stopping_force = speeds_[c] * turn / grid_.scales.period / mobilities_[c];
    parameters[first_ + c].scale = 3 * stopping_force / speeds_[c];
    parameters[first_ + count + c].scale = 3 * stopping_force;
    parameters[first_ + 2 * count + c].scale = 3 * stopping_force / (speeds_[c] * speeds_[c]);
  }
  for (Index force = 0; force < std::ssize(wiring_.driven); ++force) {
    const Index index = gain_index(force);
    Parameter& gain = parameters[index];
    gain.rest = std::copysign(1.0, estimate.values[index]);
    gain.scale = std::max(1.0, std::abs(estimate.values[index]));
    gain.penalty = force == 0 ? pinned : 16;
    estimate.used[index] = force > 0;
    if (force == 0) estimate.values[index] = gain.rest;
  }
}

Machine OutsideForces::machine(const Tensor& values) const {
  const Index n = grid_.n;
  const Tensors kinds = split(slice(values, 0, first_, softness_index()), 3);
  // Dry friction that could stop the motion within one step would make the steps chatter.
  const Tensor softness = sqrt(square(select(values, 0, softness_index()) * from_eigen(speeds_)) +
                               square(kinds[1] * from_eigen(0.5 * grid_.scales.step * mobilities_)));
  Machine machine{.angles = grid_.angles,
                  .units = ones({n}),
                  .centres = from_eigen(grid_.centres),
                  .friction = {from_eigen(directions_), kinds[0], kinds[1], softness, kinds[2],
                               slice(values, 0, drag_index(), drag_index() + 1)},
                  .drive = zeros({n, n}),
                  .knows_forces = !wiring_.driven.empty()};
  for (Index force = 0; force < std::ssize(wiring_.driven); ++force) {
    const Index i = wiring_.driven[force];
    Matrix path = Matrix::Zero(n, n);
    path(grid_.force_columns[force], i) = 1;
    if (wiring_.reacts && i > 0 && i < grid_.angles) path(grid_.force_columns[force], i - 1) = -1;
    machine.drive += select(values, 0, gain_index(force)) * from_eigen(path);
  }
  return machine;
}

}  // namespace orrery::physics::identification
