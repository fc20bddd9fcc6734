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

std::vector<Parameters> MarginalPosterior::sources(const inference::Samples& samples,
                                                   const Likelihood& fast) const {
  std::vector<Parameters> result(samples.size());
  tbb::parallel_for(Index{0}, samples.size(), [&](Index row) {
    thread_local Polarisations wave;
    result[row] = place(samples[row], fast, wave).source;
  });
  return result;
}

inference::Samples MarginalPosterior::locate(std::span<const Parameters> sources) const {
  auto samples = inference::Samples::blank(coordinates_.dimensions(), std::ssize(sources));
  std::ranges::fill(samples.points, 0.5);
  const FrequencyGrid ends({coordinates_.alignment().band[0], coordinates_.alignment().band[1]});
  for (Index row = 0; row < samples.size(); ++row) {
    const Parameters& source = sources[row];
    coordinates_.locate(source, samples[row]);
    if (const auto axis = coordinates_.axis(Coordinates::time))
      samples[row][*axis] =
          coordinates_.time_coordinate(exact_.signal(source), exact_.waveform()(source, ends), ends);
  }
  return samples;
}

double MarginalPosterior::log_likelihood_ratio(Parameters source, const Likelihood& likelihood) const {
  source.luminosity_distance = 1;
  return marginaliser_.log_likelihood_ratio(likelihood.overlap(source));
}

// Turning psi by x gives the signal h(0) cos 2x + h(pi/4) sin 2x, so three overlaps give all the others.
double MarginalPosterior::integrate_psi(Parameters& source, const Likelihood& likelihood, double snr,
                                        RandomStream& random) const {
  if (!coordinates_.folds_psi()) return log_likelihood_ratio(source, likelihood);
  thread_local Polarisations wave;
  source.luminosity_distance = 1;
  likelihood.waveform().evaluate(source, likelihood.grid(), wave);
  const double first = prior_["psi"].minimum();
  const auto overlap_at = [&](double turn) {
    source.psi = first + turn;
    return likelihood.overlap(source, wave);
  };
  const Overlap plain = overlap_at(0);
  const Overlap turned = overlap_at(pi / 4);
  const double mixed = 2 * overlap_at(pi / 8).self - plain.self - turned.self;

  // Evenly spaced over a quarter turn, from a random start. A peak is about 1 / snr wide.
  constexpr int most_points = 64;
  const int points = std::clamp(static_cast<int>(0.7 * snr), 12, most_points);
  const double start = random.uniform();
  const std::complex<double> step = std::polar(1.0, pi / points);
  std::complex<double> at = std::polar(1.0, pi * start / points);
  std::array<double, most_points> terms{};
  double largest = -std::numeric_limits<double>::infinity();
  for (int point = 0; point < points; ++point, at *= step) {
    const double cos = at.real();
    const double sin = at.imag();
    terms[point] = marginaliser_.log_likelihood_ratio(
        {cos * plain.data + sin * turned.data,
         cos * cos * plain.self + sin * sin * turned.self + cos * sin * mixed});
    largest = std::max(largest, terms[point]);
  }
  double sum = 0;
  for (int point = 0; point < points; ++point) terms[point] = sum += std::exp(terms[point] - largest);
  const auto chosen =
      std::lower_bound(terms.begin(), terms.begin() + points - 1, random.uniform() * sum) - terms.begin();
  source.psi = first + pi / 2 * (static_cast<double>(chosen) + start) / points;
  return largest + std::log(sum / points);
}

double MarginalPosterior::draw_the_rest(Parameters& source, const Overlap& overlap,
                                        RandomStream& random) const {
  const Marginaliser::Draw drawn = marginaliser_.draw(overlap, random);
  source.luminosity_distance = drawn.distance;
  if (coordinates_.marginalises_phase()) {
    const inference::Distribution& phases = prior_["phase"];
    const double turned = source.phase + drawn.phase_shift - phases.minimum();
    const auto half_turns = static_cast<double>(random.index(std::llround(phases.width() / pi)));
    source.phase += drawn.phase_shift + pi * (half_turns - std::floor(turned / pi));
  }
  return drawn.log_likelihood_ratio;
}

CompletedSamples MarginalPosterior::complete(std::span<const Parameters> sources, const Likelihood& fast,
                                             const RandomStream& random) const {
  CompletedSamples result{{sources.begin(), sources.end()},
                          std::vector<double>(sources.size()),
                          std::vector<double>(sources.size())};
  tbb::parallel_for(std::size_t{0}, sources.size(), [&](std::size_t row) {
    RandomStream own = random.fold(row);
    Parameters& source = result.sources[row];
    source.luminosity_distance = 1;
    coordinates_.unfold(source, own);
    const Overlap overlap = exact_.overlap(source);
    result.errors[row] = marginaliser_.log_likelihood_ratio(overlap) - log_likelihood_ratio(source, fast);
    result.log_likelihood_ratio[row] = draw_the_rest(source, overlap, own);
  });
  return result;
}

std::vector<Parameters> MarginalPosterior::complete_roughly(std::vector<Parameters> sources,
                                                            const Likelihood& fast,
                                                            const RandomStream& random) const {
  tbb::parallel_for(std::size_t{0}, sources.size(), [&](std::size_t row) {
    RandomStream own = random.fold(row);
    sources[row].luminosity_distance = 1;
    coordinates_.unfold(sources[row], own);
    draw_the_rest(sources[row], fast.overlap(sources[row]), own);
  });
  return sources;
}

}  // namespace orrery::app::gw
