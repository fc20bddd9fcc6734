#pragma once

#include <vector>

#include <orrery/physics/gw/marginaliser.hpp>

#include "gw/coordinates.hpp"

namespace orrery::app::gw {

// Whole sources, with the exact likelihood of each.
struct CompletedSamples {
  std::vector<Parameters> sources;
  std::vector<double> log_likelihood_ratio;
  // The exact marginal ln L less the one that was sampled.
  std::vector<double> errors;

  double rms_error() const;
};

// Prior times likelihood in the sampler's coordinates, integrated over distance and phase. It keeps
// references to what it is made from.
class MarginalPosterior {
 public:
  MarginalPosterior(const Likelihood& exact, const SourcePrior& prior, const Coordinates& coordinates);

  // `fast` must have nodes at the coordinates' band. The target keeps its own copy.
  inference::Target target(const Likelihood& fast) const;

  // The sources at these points, at 1 Mpc; and the points of sources.
  std::vector<Parameters> sources(const inference::Samples& samples, const Likelihood& fast) const;
  inference::Samples locate(std::span<const Parameters> sources) const;

  // Integrated over distance and phase, for a source at any distance.
  double log_likelihood_ratio(Parameters source, const Likelihood& likelihood) const;
  // The same, also integrated over psi if the prior allows, in which case the source gets a psi drawn from
  // its conditional. It is an unbiased estimate of the likelihood, whose noise `snr` serves to keep low.
  double integrate_psi(Parameters& source, const Likelihood& likelihood, double snr,
                       RandomStream& random) const;

  // Draws distance and phase anew for each source, from the exact likelihood.
  CompletedSamples complete(std::span<const Parameters> sources, const Likelihood& fast,
                            const RandomStream& random) const;
  // The same from the fast likelihood alone.
  std::vector<Parameters> complete_roughly(std::vector<Parameters> sources, const Likelihood& fast,
                                           const RandomStream& random) const;

  const Likelihood& exact() const { return exact_; }

 private:
  // Leaves the source's waveform in `wave`, unless the prior rules it out.
  Coordinates::Placed place(Point point, const Likelihood& fast, Polarisations& wave) const;
  // Returns its ln L. The overlap is the source's, which must be at 1 Mpc.
  double draw_the_rest(Parameters& source, const Overlap& overlap, RandomStream& random) const;

  const Likelihood& exact_;
  const SourcePrior& prior_;
  const Coordinates& coordinates_;
  Marginaliser marginaliser_;
};

}  // namespace orrery::app::gw
