#pragma once

#include <orrery/physics/gw/likelihood.hpp>

namespace orrery::physics::gw {

// Slides a template past each detector's data, with its amplitude and phase free in each. Threads may share
// one.
class MatchedFilter {
 public:
  // For signals that pass the Earth's centre between these GPS times. It keeps a reference to the likelihood.
  MatchedFilter(const Likelihood& likelihood, double earliest, double latest);

  struct Match {
    Signal signal;
    std::array<double, most_detectors> snr_squared{};
    double score = 0;  // Half their sum: about the highest ln L that the template could reach.
  };

  // The best arrival times, to a millisecond, within the light travel time of the first detector's.
  Match best_match(const Parameters& source) const;

 private:
  std::vector<double> snr_squared(int detector, const Polarisations& wave) const;

  const Likelihood& likelihood_;
  double centre_;
  Index block_;   // Bins that are summed before the transform.
  Index length_;  // Of the transform.
  double tick_;   // Seconds between its values.
  Index reach_;   // Ticks searched on each side of the centre.
  std::vector<Likelihood::Weights> weights_;
};

}  // namespace orrery::physics::gw
