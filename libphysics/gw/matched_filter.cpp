#include <algorithm>
#include <bit>
#include <cmath>

#include <orrery/physics/gw/matched_filter.hpp>

#include "fourier.hpp"
#include "weights.hpp"

namespace orrery::physics::gw {

MatchedFilter::MatchedFilter(const Likelihood& likelihood, double earliest, double latest)
    : likelihood_(likelihood), centre_((earliest + latest) / 2) {
  constexpr double earth_radius = 0.0213;  // Light seconds.
  const Observation& observation = likelihood.observation();
  const FrequencyGrid& grid = observation.grid;
  const double half_span = (latest - earliest) / 2 + earth_radius;
  // Only a short stretch of time is wanted, so a coarse grid of frequencies will do. It costs 3% of the SNR
  // at the ends of the stretch.
  block_ = std::max<Index>(static_cast<Index>(1 / (8 * half_span * grid.step())), 1);
  const double coarse_step = static_cast<double>(block_) * grid.step();
  length_ = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(1000 / coarse_step)));
  tick_ = 1 / (static_cast<double>(length_) * coarse_step);
  reach_ = std::min<Index>(std::llround(half_span / tick_), length_ / 2 - 1);

  for (const Segment& segment : observation.segments) {
    Likelihood::Weights& weights = weights_.emplace_back(bin_weights(observation, segment));
    for (Index bin = 0; bin < grid.size(); ++bin) {
      const Complex centred = Complex(weights.real[bin], weights.imag[bin]) *
                              std::polar(1.0, -2 * std::numbers::pi * grid[bin] * (centre_ - segment.start));
      weights.real[bin] = centred.real();
      weights.imag[bin] = centred.imag();
    }
  }
}

std::vector<double> MatchedFilter::snr_squared(int detector, const Polarisations& wave) const {
  const Likelihood::Weights& weights = weights_[detector];
  std::vector<Complex> blocks(length_);
  double norm = 0;
  for (Index first = 0, block = 0; first < wave.filled; first += block_, ++block) {
    Complex sum;
    double power = 0;
    for (Index bin = first; bin < std::min(first + block_, wave.filled); ++bin) {
      sum += Complex(weights.real[bin], weights.imag[bin]) * wave.plus(bin);
      power += weights.self[bin] * std::norm(wave.plus(bin));
    }
    blocks[block & (length_ - 1)] += sum;
    norm += power;
  }
  const std::vector<Complex> series = fourier_transform(blocks);
  std::vector<double> result(2 * reach_ + 1);
  for (Index tick = -reach_; tick <= reach_ && norm > 0; ++tick)
    result[tick + reach_] = std::norm(series[tick & (length_ - 1)]) / norm;
  return result;
}

MatchedFilter::Match MatchedFilter::best_match(const Parameters& source) const {
  const Observation& observation = likelihood_.observation();
  thread_local Polarisations wave;
  likelihood_.waveform().evaluate(source, observation.grid, wave);
  const auto detectors = static_cast<int>(weights_.size());
  std::array<std::vector<double>, most_detectors> series;
  std::array<Index, most_detectors> slack{};
  for (int detector = 0; detector < detectors; ++detector) {
    series[detector] = snr_squared(detector, wave);
    const double light_time =
        observation.segments[0].detector->light_time(*observation.segments[detector].detector);
    slack[detector] = std::llround(std::ceil(light_time / tick_));
  }

  Match best{.score = -1};
  const Index ticks = 2 * reach_ + 1;
  for (Index tick = 0; tick < ticks; ++tick) {
    Match match{{source}};
    for (int detector = 0; detector < detectors; ++detector) {
      const auto begin = series[detector].begin();
      const auto peak = std::max_element(begin + std::max<Index>(tick - slack[detector], 0),
                                         begin + std::min(tick + slack[detector] + 1, ticks));
      match.signal.arrivals[detector] = centre_ + static_cast<double>(peak - begin - reach_) * tick_;
      match.snr_squared[detector] = *peak;
      match.score += *peak / 2;
    }
    if (match.score > best.score) best = match;
  }
  return best;
}

}  // namespace orrery::physics::gw
