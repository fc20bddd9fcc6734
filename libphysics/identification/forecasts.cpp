#include "forecasts.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "normal_equations.hpp"

namespace orrery::physics::identification {
namespace {

// The largest of 1, 2, 5, 10, ... or 0.5, 0.2, ... that is no more than `limit`.
double round_down(double limit) {
  const double decade = std::pow(10, std::floor(std::log10(limit)));
  return decade * (limit >= 5 * decade ? 5 : limit >= 2 * decade ? 2 : 1);
}

Stretches runs_within(const Grid& grid, const Stretches& blocks, Index steps) {
  constexpr Index most_runs = 96;
  Index room = 0;
  for (const Stretch& block : blocks) room += std::max<Index>(block.steps + 1 - steps, 0);
  const Index stride = std::max(room / most_runs + 1, steps / 24);
  Stretches runs;
  for (const bool is_strict : {true, false}) {
    for (const Stretch& block : blocks)
      for (Index first = block.first; first + steps <= block.last(); first += stride)
        if (grid.trusted[first] || !is_strict) runs.push_back({first, steps});
    if (!runs.empty()) break;
  }
  return runs;
}

Matrix starts_from_lead_ins(const Grid& grid, const Simulator& simulator, const Vector& values,
                            const Stretches& runs, Matrix starts) {
  const Index length = grid.steps_in(std::max(grid.scales.period / 2, 8 * grid.scales.interval));
  Stretches lead_ins;
  Indices owners;
  for (Index run = 0; run < std::ssize(runs); ++run) {
    const Index first = runs[run].first - length;
    const auto holds_it = [&](const Stretch& piece) {
      return piece.first <= first && runs[run].first <= piece.last();
    };
    if (std::ranges::none_of(grid.pieces, holds_it)) continue;
    lead_ins.push_back({first, length});
    owners.push_back(run);
  }
  if (lead_ins.empty()) return starts;

  const Shooting shooting(grid, simulator, lead_ins);
  Matrix firsts(std::ssize(lead_ins), starts.cols());
  for (Index k = 0; k < firsts.rows(); ++k) firsts.row(k) = grid.states.row(lead_ins[k].first);
  Shooting::Shot shot = shooting.shoot(values, firsts);
  for (int iteration = 0; iteration < 2; ++iteration) {
    const NormalEquations equations(shooting, shot, shooting.weigh(shot));
    shot = shooting.shoot(values, shot.starts + equations.start_steps(Vector::Zero(values.size()), 1e-9));
  }
  for (Index k = 0; k < firsts.rows(); ++k) starts.row(owners[k]) = shot.paths[k].row(length);
  return starts;
}

Forecasts judge(const Grid& grid, const Stretches& runs, const std::vector<Matrix>& paths) {
  Tensors found;
  Tensors measured;
  Indices starts;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const auto part = [&](const Matrix& all) {
      return all.block(runs[run].first, 0, runs[run].steps + 1, grid.n);
    };
    starts.push_back(runs[run].first);
    found.push_back(from_eigen(paths[run].leftCols(grid.n)));
    measured.push_back(from_eigen((part(grid.counts).array() > 0).select(part(grid.measured), NAN)));
  }
  Forecasts forecasts{tensor(starts), stack(found), stack(measured)};
  const Tensor swings = from_eigen(grid.scales.swings);
  const Tensor has_sample = !isnan(forecasts.measured);
  const Tensor misses = abs(forecasts.found - forecasts.measured) / swings;
  const Tensor squares = where(has_sample, square(where(misses < 10, misses, 10)), 0);
  const Tensor samples = astype(has_sample, float64);
  forecasts.errors = swings * sqrt(cumsum(sum(squares, 0), 0) / cumsum(sum(samples, 0), 0));
  forecasts.typical_error =
      exp(mean(log(sum(squares, {1, 2}) / maximum(sum(samples, {1, 2}), 1) + 1e-30)) / 2).item();
  return forecasts;
}

}  // namespace

Split::Split(const Grid& grid, double wanted_horizon) {
  const double step = grid.scales.step;
  const double longest = step * static_cast<double>(std::ranges::max(grid.pieces, {}, &Stretch::steps).steps);
  const double most = std::min(step * static_cast<double>(grid.nodes()) / 5.5, 0.7 * longest);
  if (wanted_horizon > most)
    throw InputError(
        fmt::format("a horizon of {:g} leaves too little of these recordings to fit; give at most {:g}",
                    wanted_horizon, round_down(most)));
  horizon = wanted_horizon > 0 ? wanted_horizon : round_down(std::min(2 * grid.scales.period, most));
  const Index steps = grid.steps_in(horizon);

  // The liveliest block is among those held out, since users go on to larger swings than they recorded.
  const Stretches blocks =
      cut(grid.pieces, std::clamp<Index>(grid.nodes() / 20, steps + steps / 4 + 2, 2 * steps + 2));
  Indices long_enough;
  for (Index block = 0; block < std::ssize(blocks); ++block)
    if (blocks[block].steps >= steps) long_enough.push_back(block);
  const auto liveliness = [&](Index block) {
    const auto speeds = grid.states.block(blocks[block].first, grid.n, blocks[block].steps + 1, grid.n);
    return (speeds * grid.scales.speeds.cwiseInverse().asDiagonal()).squaredNorm() /
           static_cast<double>(speeds.rows());
  };
  const Index spacing = std::clamp<Index>(5 * std::ssize(long_enough) / std::ssize(blocks), 1, 5);
  const Index phase = long_enough.size() < 10
                          ? std::ssize(long_enough) / 2
                          : std::ranges::max_element(long_enough, {}, liveliness) - long_enough.begin();
  std::vector<bool> is_held(blocks.size());
  for (Index k = phase % spacing; k < std::ssize(long_enough); k += spacing) is_held[long_enough[k]] = true;

  for (std::size_t block = 0; block < blocks.size(); ++block) {
    const bool continues =
        block > 0 && !is_held[block] && !is_held[block - 1] &&
        std::ranges::find(grid.pieces, blocks[block].first, &Stretch::first) == grid.pieces.end();
    if (continues) {
      fitted.back().steps += blocks[block].steps + 1;
    } else {
      (is_held[block] ? held_out : fitted).push_back(blocks[block]);
    }
  }

  fitted_runs = runs_within(grid, fitted, steps);
  held_out_runs = runs_within(grid, held_out, steps);
  if (held_out_runs.empty() || fitted.empty())
    throw InputError("the recordings are too short to fit to one part and judge by another");
}

Forecasts forecast(const Grid& grid, const Family& family, const Estimate& estimate, const Stretches& runs) {
  const Simulator simulator(family, estimate, grid);
  const Vector values = simulator.used_values(estimate);
  Matrix starts(std::ssize(runs), 2 * grid.n);
  for (Index run = 0; run < starts.rows(); ++run) starts.row(run) = grid.states.row(runs[run].first);
  const auto from = [&](const Matrix& states) {
    return judge(grid, runs, simulator.run(values, runs, states));
  };
  return std::ranges::min(from(starts), from(starts_from_lead_ins(grid, simulator, values, runs, starts)), {},
                          &Forecasts::typical_error);
}

}  // namespace orrery::physics::identification
