#pragma once

#include "common/report.hpp"
#include "gw/flow/inference.hpp"

namespace orrery::app::gw {

// Analyses events drawn from a model's prior. If the posteriors are right, each true value is equally likely
// to lie at any rank among their samples.
struct Calibration {
  std::int64_t injections = 100;
  FlowInference inference{.sampler = {.samples = 2000, .shows_progress = false}};

  // Writes injections.csv, the figures and the report, and returns the results.
  Json run(const Model& model, std::uint64_t seed, const std::filesystem::path& folder,
           const Workspace& workspace) const;
};

// Those results, for people.
Grid p_value_grid(const Json& results);
std::string describe_calibration(const Json& results);

}  // namespace orrery::app::gw
