#pragma once

#include <string>
#include <vector>

#include <orrery/ml/inference/importance.hpp>
#include <orrery/physics/gw/likelihood.hpp>

#include "common/options.hpp"
#include "common/progress.hpp"
#include "common/workspace.hpp"
#include "gw/source_prior.hpp"

namespace orrery::app::gw {

struct Posterior {
  std::vector<Parameters> sources;  // Of equal weight.
  std::vector<double> log_likelihood_ratio;
  inference::Evidence bayes_factor;  // Against noise.
  double effective_samples = 0;
  Json diagnostics;
  std::vector<std::string> warnings;
  Json flow;  // How a flow fared, if one was used.

  void shuffle(RandomStream random);
};

// Finds the signal, tempers several independent runs towards it with a heterodyned likelihood, and carries
// them on until they agree and are worth enough samples. The heterodyned likelihood is checked against the
// exact one on the way and on every final sample, and is refined if it is off.
struct Sampler {
  std::int64_t samples = 10000;  // Effective ones.
  std::int64_t most_moves = 20000;
  bool shows_progress = true;

  void declare(Options& options);
  Json to_json() const;
  std::unique_ptr<Progress> progress(const std::string& label, Index total) const;

  // Progress is saved in the workspace, if there is one. Half of the particles start near the `guesses`, if
  // there are any; the result does not depend on how good they are.
  Posterior run(const Likelihood& exact, const SourcePrior& prior, std::uint64_t seed,
                const Workspace* workspace, std::span<const Parameters> guesses = {}) const;
};

}  // namespace orrery::app::gw
