#pragma once

#include "gw/flow/inference.hpp"
#include "gw/flow/training.hpp"

namespace orrery::app::gw {

inline constexpr double gw150914_trigger = 1126259462.391;

// Green & Gair's study, on one event: a flow is trained, used, and set beside the exact sampler.
struct Study {
  Data data;
  // If the event is simulated.
  std::optional<Parameters> truth;
  Training training;
  FlowInference inference;

  Json settings(std::uint64_t seed) const;
  // Writes the model, a folder for each of the two posteriors, the figures and the report; returns the
  // results.
  Json run(const Context& context, const std::filesystem::path& folder, const Workspace& workspace);
};

// Those results, for a terminal.
std::string summarise_study(const Json& results, const std::filesystem::path& folder);

}  // namespace orrery::app::gw
