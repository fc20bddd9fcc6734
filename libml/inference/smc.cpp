#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/error.hpp>
#include <orrery/ml/inference/importance.hpp>
#include <orrery/ml/inference/smc.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "kernel.hpp"

namespace orrery::inference {
namespace {

// Draws until there are enough points that the target allows. Their share of the draws starts the evidence.
Tempered first_particles(const Target& target, const Tempering& options, const RandomStream& random) {
  constexpr int most_batches = 20000;
  Tempered run{{target.dimensions}};
  double allowed = 0;
  int batches = 0;
  for (; run.samples.size() < options.particles; ++batches) {
    if (batches == most_batches || (batches == most_batches / 20 && allowed == 0))
      throw InputError(fmt::format("the density is zero at all but {} of {} starting points", allowed,
                                   batches * options.particles));
    const Samples drawn =
        importance_sample(target, options.start, options.particles, random.fold(batches)).samples;
    for (Index row = 0; row < drawn.size(); ++row) {
      if (!std::isfinite(drawn.log_density[row])) continue;
      ++allowed;
      if (run.samples.size() < options.particles) run.samples.add(drawn[row], drawn.log_density[row]);
    }
  }
  run.log_evidence = std::log(allowed / static_cast<double>(batches * options.particles));
  return run;
}

// ln(target / start).
std::vector<double> log_weights(const Samples& particles, const Proposal* start) {
  std::vector<double> values = particles.log_density;
  for (Index row = 0; row < particles.size() && start != nullptr; ++row)
    values[row] -= start->log_density(particles[row]);
  return values;
}

std::vector<double> times(std::vector<double> values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

// The longest step, up to `room`, that keeps enough of the effective sample size.
double next_step(const std::vector<double>& log_weights, double room, double kept) {
  const auto keeps_enough = [&](double step) {
    return summarise_weights(times(log_weights, step)).efficiency >= kept;
  };
  if (keeps_enough(room)) return room;
  double low = room / 2;
  while (!keeps_enough(low)) low /= 2;
  double high = 2 * low;
  for (int pass = 0; pass < 8; ++pass) {
    const double middle = (low + high) / 2;
    (keeps_enough(middle) ? low : high) = middle;
  }
  return low;
}

// How well the particles remember where they were, in the coordinate that remembers best.
double memory(const Samples& before, const Samples& after) {
  double most = correlation(before.log_density, after.log_density);
  for (int which = 0; which < before.dimensions; ++which)
    most = std::max(most, correlation(before.coordinate(which), after.coordinate(which)));
  return most;
}

// Returns the number of moves. Resampling keeps the order, so copies of a particle are in the same half.
Index shake(Samples& particles, const Blend& blend, Index most_moves, const RandomStream& random) {
  constexpr double forgotten = 0.35;
  const Samples before = particles;
  const Index middle = particles.size() / 2;
  std::array<Samples, 2> guides{Samples{particles.dimensions}, Samples{particles.dimensions}};
  Index moves = 0;
  while (moves < most_moves && (moves == 0 || memory(before, particles) > forgotten)) {
    // The guides pile up, so that a hard target gets a richer mixture.
    for (Index row = 0; row < particles.size(); ++row)
      guides[row < middle ? 0 : 1].add(particles[row], particles.log_density[row]);
    const RandomStream round = random.fold(moves);
    const auto kernels = crossed_kernels(blend, guides, round.fold(0));
    const Index batch = std::min(std::max<Index>(8, moves / 2), most_moves - moves);
    tbb::parallel_for(Index{0}, particles.size(), [&](Index row) {
      RandomStream own = round.fold(1).fold(row);
      kernels[row < middle ? 0 : 1]->move(particles[row], particles.log_density[row], batch, own);
    });
    moves += batch;
  }
  return moves;
}

}  // namespace

Tempered temper(const Target& target, const Tempering& options, const RandomStream& random) {
  if (target.dimensions < 1 || options.particles < 16 || !(options.kept > 0) || options.kept >= 1)
    throw Error(fmt::format(
        "temper: it needs a dimension, 16 particles and `kept` between 0 and 1, but has {}, {} and {}",
        target.dimensions, options.particles, options.kept));
  Tempered run = first_particles(target, options, random.fold(0));
  for (double beta = 0; beta < 1;) {
    const RandomStream own = random.fold(++run.steps);
    const std::vector<double> full = log_weights(run.samples, options.start);
    const double step = next_step(full, 1 - beta, options.kept);
    const std::vector<double> weights = times(full, step);
    beta = step == 1 - beta ? 1 : beta + step;
    run.log_evidence += summarise_weights(weights).evidence.log_value;
    run.samples = run.samples.take(resample(weights, options.particles, own.fold(0)));
    run.moves += shake(run.samples, {target, options.start, beta}, options.most_moves, own.fold(1));
    if (options.on_step) options.on_step(beta);
  }
  return run;
}

}  // namespace orrery::inference
