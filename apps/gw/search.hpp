#pragma once

#include <vector>

#include <orrery/physics/gw/matched_filter.hpp>

#include "gw/coordinates.hpp"

namespace orrery::app::gw {

// A matched-filter search of the prior. A light binary fills so little of it that particles drawn blindly
// would never find the signal.
class Search {
 public:
  Search(const Likelihood& exact, const SourcePrior& prior, const Coordinates& coordinates,
         const RandomStream& random);

  double snr() const;
  Coordinates::Alignment alignment() const { return alignment_; }

  // The best template and up to `count` others, drawn in proportion to exp(score / temperature).
  std::vector<Signal> typical_signals(Index count, double temperature) const;
  // Low enough to favour the peak, and high enough to forgive a template that only comes near it.
  double temperature() const;

  struct Candidate {
    std::vector<double> point;
    MatchedFilter::Match match;
  };
  const std::vector<Candidate>& candidates() const { return candidates_; }

 private:
  std::vector<Candidate> candidates_;  // The best first.
  Coordinates::Alignment alignment_;
};

// Where the sampler starts: uniform in the cube, but for more weight at the chirp masses and times that a
// search found. The sampler's weights undo the preference.
class GuidedStart : public inference::Proposal {
 public:
  // The coordinates must have the search's alignment.
  GuidedStart(const Search& search, const Likelihood& exact, const Coordinates& coordinates);

  void draw(RandomStream& random, std::span<double> point) const override;
  double log_density(Point point) const override;

  // Whether the chirp mass and time are close to those of the best template.
  bool is_at_peak(Point point) const;

 private:
  struct Axis {
    int coordinate;
    Index cells;

    Index cell(double u) const {
      return std::min(static_cast<Index>(u * static_cast<double>(cells)), cells - 1);
    }
  };

  Axis mass_, time_;
  Index peak_mass_ = -1, peak_time_ = -1;
  std::vector<double> log_density_, cumulative_;  // By mass, and within that by time.
};

}  // namespace orrery::app::gw
