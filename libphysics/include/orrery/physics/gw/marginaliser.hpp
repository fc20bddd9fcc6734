#pragma once

#include <functional>
#include <span>
#include <vector>

#include <orrery/core/random_stream.hpp>
#include <orrery/physics/gw/likelihood.hpp>

namespace orrery::physics::gw {

// Integrates the likelihood over distance, and over a uniform phase that enters as exp(2i phase); and draws
// them back from their exact conditionals. Both take the overlap of the source at 1 Mpc.
class Marginaliser {
 public:
  // `log_density` is the normalised prior between the two distances. If they are equal the distance is fixed.
  Marginaliser(double nearest, double farthest, const std::function<double(double)>& log_density,
               bool over_phase);

  double log_likelihood_ratio(const Overlap& at_unit_distance) const;

  struct Draw {
    double distance;
    double phase_shift;  // To be added to the source's phase. It is known only up to a multiple of pi.
    double log_likelihood_ratio;
  };
  Draw draw(const Overlap& at_unit_distance, RandomStream& random) const;

 private:
  // The stretch of ln(distance) in which the integrand is worth counting.
  struct Window {
    double matched;  // <d|h> / |h|, the matched-filter SNR.
    double loudest;  // The optimal SNR at its near end.
    double first, width;
    double peak;  // The largest exponent in it, which is kept out of the sums.
  };

  Window window(const Overlap& overlap) const;
  // Replaces places from 0 to 1 in the window by the integrand there.
  void evaluate(const Window& window, std::span<double> places) const;

  bool over_phase_;
  double nearest_, farthest_;
  double log_nearest_;
  double rows_per_log_ = 0;
  std::vector<double> log_prior_;  // Per unit of ln(distance), evenly spaced in it.
};

}  // namespace orrery::physics::gw
