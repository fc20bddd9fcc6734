#include "gw/marginal_posterior.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include <tbb/parallel_for.h>

#include <orrery/ml/inference/statistics.hpp>

namespace orrery::app::gw {

using std::numbers::pi;

double CompletedSamples::rms_error() const {
  return std::hypot(inference::mean(errors), std::sqrt(inference::variance(errors)));
}

MarginalPosterior::MarginalPosterior(const Likelihood& exact, const SourcePrior& prior,
                                     const Coordinates& coordinates)
    : exact_(exact),
      prior_(prior),
      coordinates_(coordinates),
      marginaliser_(
          prior["luminosity_distance"].minimum(), prior["luminosity_distance"].maximum(),
          [&](double distance) { return std::log(prior["luminosity_distance"].density(distance)); },
          coordinates.marginalises_phase()) {}

Coordinates::Placed MarginalPosterior::place(Point point, const Likelihood& fast, Polarisations& wave) const {
  Coordinates::Placed placed = coordinates_.place_binary(point);
  if (placed.density == 0) return placed;
  fast.waveform().evaluate(placed.source, fast.grid(), wave);
  coordinates_.place_in_sky(point, wave, fast.grid(), placed);
  return placed;
}

inference::Target MarginalPosterior::target(const Likelihood& fast) const {
  inference::Target target = coordinates_.blank_target();
  target.log_density = [this, fast](Point point) {
    thread_local Polarisations wave;
    const auto [source, density] = place(point, fast, wave);
    if (density == 0) return -std::numeric_limits<double>::infinity();
    return std::log(density) + marginaliser_.log_likelihood_ratio(fast.overlap(source, wave));
  };
  return target;
}

CompletedSamples MarginalPosterior::complete(const inference::Samples& samples, const Likelihood& fast,
                                             const RandomStream& random) const {
  const Index size = samples.size();
  CompletedSamples result{std::vector<Parameters>(size), std::vector<double>(size),
                          std::vector<double>(size)};
  const inference::Distribution& phases = prior_["phase"];
  tbb::parallel_for(Index{0}, size, [&](Index row) {
    thread_local Polarisations wave;
    RandomStream own = random.fold(row);
    Parameters source = place(samples[row], fast, wave).source;
    coordinates_.unfold(source, own);
    const double sampled = marginaliser_.log_likelihood_ratio(fast.overlap(source, wave));
    const Overlap overlap = exact_.overlap(source);
    const Marginaliser::Draw drawn = marginaliser_.draw(overlap, own);
    source.luminosity_distance = drawn.distance;
    if (coordinates_.marginalises_phase()) {
      const auto half_turns = static_cast<double>(own.index(std::llround(phases.width() / pi)));
      source.phase += drawn.phase_shift + pi * (half_turns - std::floor(drawn.phase_shift / pi));
    }
    result.sources[row] = source;
    result.log_likelihood_ratio[row] = drawn.log_likelihood_ratio;
    result.errors[row] = marginaliser_.log_likelihood_ratio(overlap) - sampled;
  });
  return result;
}

}  // namespace orrery::app::gw
