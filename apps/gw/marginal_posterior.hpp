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

  // Draws distance and phase for each of the points, from the exact likelihood.
  CompletedSamples complete(const inference::Samples& samples, const Likelihood& fast,
                            const RandomStream& random) const;

 private:
  // Leaves the source's waveform in `wave`, unless the prior rules it out.
  Coordinates::Placed place(Point point, const Likelihood& fast, Polarisations& wave) const;

  const Likelihood& exact_;
  const SourcePrior& prior_;
  const Coordinates& coordinates_;
  Marginaliser marginaliser_;
};

}  // namespace orrery::app::gw
