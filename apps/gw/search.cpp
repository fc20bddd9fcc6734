#include "gw/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <tbb/parallel_for.h>

#include <orrery/ml/inference/importance.hpp>

namespace orrery::app::gw {
namespace {

// The templates that a bank needs go as the length of its longest signals.
Index bank_size(const SourcePrior& prior, const Conditioning& conditioning, RandomStream random) {
  double longest = 0;
  for (int draw = 0; draw < 500; ++draw) longest = std::max(longest, chirp_time(prior.draw(random), 20));
  return std::llround(std::clamp(1500 * std::min(longest, conditioning.duration), 2000.0, 30000.0));
}

// The two points of Gauss's rule for the signal's power. The slope of any smooth phase between them is close
// to its least-squares slope over the whole band.
std::array<double, 2> timing_band(const Likelihood& exact, const Parameters& source) {
  const FrequencyGrid& grid = exact.grid();
  const Polarisations wave = exact.waveform()(source, grid);
  std::array<double, 4> moments{};
  for (const Segment& segment : exact.observation().segments) {
    for (Index bin = 0; bin < wave.filled; ++bin) {
      double term = std::norm(wave.plus(bin)) / segment.psd[bin];
      for (double& moment : moments) moment += std::exchange(term, term * grid[bin]);
    }
  }
  const double mean = moments[1] / moments[0];
  const double variance = moments[2] / moments[0] - mean * mean;
  const double lean = (moments[3] / moments[0] - mean * (mean * mean + 3 * variance)) / (2 * variance);
  const double reach = std::sqrt(variance + lean * lean);
  if (!(reach > grid.step())) return {grid[0], grid[grid.size() - 1]};
  return {grid[grid.bin_of(mean + lean - reach)], grid[grid.bin_of(mean + lean + reach)]};
}

}  // namespace

Search::Search(const Likelihood& exact, const SourcePrior& prior, const Coordinates& coordinates,
               const RandomStream& random) {
  constexpr Index kept = 1000;
  constexpr Index parents = 50;
  constexpr int refinements = 3;
  const MatchedFilter filter(exact, prior["geocent_time"].minimum(), prior["geocent_time"].maximum());

  // The first round is drawn from the cube, and later ones near the best so far.
  const auto propose = [&](std::vector<double>& point, RandomStream& own) {
    if (candidates_.empty()) {
      std::ranges::generate(point, [&] { return own.uniform(); });
      return;
    }
    point = candidates_[own.index(parents)].point;
    for (int axis = 0; axis < std::ssize(point); ++axis) {
      const double moved =
          point[axis] + own.normal() * (axis == coordinates.axis(Coordinates::first_mass) ? 0.03 : 0.2) *
                            std::pow(0.03, own.uniform());
      if (moved > 0 && moved < 1) point[axis] = moved;
    }
  };
  const Index bank = bank_size(prior, exact.observation().conditioning, random.fold(0));
  for (int round = 0; round <= refinements; ++round) {
    std::vector<Candidate> fresh(round == 0 ? bank : bank / 8,
                                 {std::vector<double>(coordinates.dimensions())});
    tbb::parallel_for(std::size_t{0}, fresh.size(), [&](std::size_t index) {
      RandomStream own = random.fold(round + 1).fold(index);
      Coordinates::Placed placed{};
      while (placed.density == 0) {
        propose(fresh[index].point, own);
        placed = coordinates.place_binary(fresh[index].point);
      }
      fresh[index].match = filter.best_match(placed.source);
    });
    candidates_.insert(candidates_.end(), fresh.begin(), fresh.end());
    std::ranges::sort(candidates_, std::greater{},
                      [](const Candidate& candidate) { return candidate.match.score; });
    candidates_.resize(kept);
  }

  const MatchedFilter::Match& best = candidates_.front().match;
  std::ranges::sort(std::span(alignment_.by_loudness).first(exact.observation().segments.size()),
                    std::greater{}, [&](int detector) { return best.snr_squared[detector]; });
  alignment_.band = timing_band(exact, best.signal.source);
}

double Search::snr() const { return std::sqrt(2 * candidates_.front().match.score); }

double Search::temperature() const { return std::max(2.0, candidates_.front().match.score / 20); }

std::vector<Signal> Search::typical_signals(Index count, double temperature) const {
  std::vector<double> log_weights(candidates_.size());
  std::ranges::transform(candidates_, log_weights.begin(),
                         [&](const Candidate& candidate) { return candidate.match.score / temperature; });
  std::vector<Signal> signals{candidates_.front().match.signal};
  for (const Index row : inference::resample(log_weights, count, RandomStream()))
    signals.push_back(candidates_[row].match.signal);
  return signals;
}

GuidedStart::GuidedStart(const Search& search, const Likelihood& exact, const Coordinates& coordinates)
    : mass_{coordinates.axis(Coordinates::first_mass).value_or(0),
            coordinates.axis(Coordinates::first_mass) ? 128 : 1},
      time_{coordinates.axis(Coordinates::time).value_or(0), coordinates.axis(Coordinates::time) ? 96 : 1} {
  constexpr double uniform_share = 0.25;
  const auto& band = coordinates.alignment().band;
  const FrequencyGrid ends({band[0], band[1]});
  // Each candidate marks the cells around it. Taking the highest mark, and not the sum, ignores how often the
  // search happened to try a place.
  std::vector<double> marks(mass_.cells * time_.cells);
  for (const auto& [point, match] : search.candidates()) {
    const double mark =
        std::exp((match.score - search.candidates().front().match.score) / search.temperature());
    const Index mass = mass_.cell(point[mass_.coordinate]);
    const Index time = time_.cells > 1 ? time_.cell(coordinates.time_coordinate(
                                             match.signal, exact.waveform()(match.signal.source, ends), ends))
                                       : 0;
    if (peak_mass_ < 0) std::tie(peak_mass_, peak_time_) = std::pair(mass, time);
    for (Index row = std::max<Index>(mass - 1, 0); row < std::min(mass + 2, mass_.cells); ++row) {
      for (Index column = time - 1; column <= time + 1; ++column) {
        double& cell = marks[row * time_.cells + (column + time_.cells) % time_.cells];
        cell = std::max(cell, mark);
      }
    }
  }
  const double mean = std::accumulate(marks.begin(), marks.end(), 0.0) / static_cast<double>(marks.size());
  double passed = 0;
  for (const double mark : marks) {
    const double density = uniform_share + (1 - uniform_share) * mark / mean;
    log_density_.push_back(std::log(density));
    cumulative_.push_back(passed += density);
  }
}

void GuidedStart::draw(RandomStream& random, std::span<double> point) const {
  std::ranges::generate(point, [&] { return random.uniform(); });
  const Index cell =
      std::ranges::lower_bound(cumulative_, random.uniform() * cumulative_.back()) - cumulative_.begin();
  for (const auto& [axis, index] :
       {std::pair(mass_, cell / time_.cells), std::pair(time_, cell % time_.cells)})
    point[axis.coordinate] =
        (static_cast<double>(index) + point[axis.coordinate]) / static_cast<double>(axis.cells);
}

bool GuidedStart::is_at_peak(Point point) const {
  const Index apart = std::abs(time_.cell(point[time_.coordinate]) - peak_time_);
  return std::abs(mass_.cell(point[mass_.coordinate]) - peak_mass_) <= 1 &&
         std::min(apart, time_.cells - apart) <= 1;
}

double GuidedStart::log_density(Point point) const {
  return log_density_[mass_.cell(point[mass_.coordinate]) * time_.cells +
                      time_.cell(point[time_.coordinate])];
}

}  // namespace orrery::app::gw
