#pragma once

#include "gw/flow/model.hpp"
#include "gw/sampler.hpp"

namespace orrery::app::gw {

struct FlowPosterior {
  Posterior corrected;
  // The flow's first draws, of equal weight, before the likelihood has corrected them.
  std::vector<Parameters> uncorrected;
  inference::WeightSummary weights;  // Of those draws.
  bool is_tempered = false;
};

// Draws from a flow, and weights the draws by the event's likelihood. Where that cannot be trusted, or would
// take too many draws, the sampler goes on from them by tempering.
struct FlowInference {
  // The efficiency is measured on this many. Fewer would overstate it.
  std::int64_t draws = 50'000;
  Sampler sampler;
  Device device = Device::cpu;

  void declare(Options& options);
  Json to_json() const;

  // The prior is the model's, at this event's trigger.
  FlowPosterior run(const Model& model, const Likelihood& exact, const SourcePrior& prior, std::uint64_t seed,
                    const Workspace* workspace) const;
};

// Writes what `write_posterior` does, and flow_samples.csv.
Json write_flow_posterior(const std::filesystem::path& folder, const FlowPosterior& posterior,
                          const Data& data, const Likelihood& exact, const SourcePrior& prior,
                          const Json& settings);

}  // namespace orrery::app::gw
