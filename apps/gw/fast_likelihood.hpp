#pragma once

#include "gw/marginal_posterior.hpp"

namespace orrery::app::gw {

// A heterodyned likelihood that is rebuilt until it agrees with the exact one where the posterior lies.
class FastLikelihood {
 public:
  // Errors in ln L, as root mean squares over the samples. At the last of them, weighting the samples by the
  // exact likelihood would keep 99.75% of their worth.
  static constexpr double rough_error = 0.5;
  static constexpr double wanted_error = 0.02;
  static constexpr double allowed_error = 0.05;

  // A first attempt at this error, about the first of the signals. It has nodes at the frequencies in `keep`.
  FastLikelihood(const MarginalPosterior& marginal, std::span<const Signal> typical, double snr, double error,
                 std::span<const double> keep = {});

  const Likelihood& get() const { return likelihood_; }
  int refinements() const { return refinements_; }

  // Builds it anew about the samples, with a voice for those where it was worst and for `others`, and then
  // tightens it until it passes.
  void refine(const CompletedSamples& known, std::span<const Signal> others);

 private:
  Likelihood heterodyned(std::span<const Signal> typical, double error) const;

  const MarginalPosterior& marginal_;
  double snr_;
  std::vector<double> keep_;
  Likelihood likelihood_;
  int refinements_ = 0;
};

}  // namespace orrery::app::gw
