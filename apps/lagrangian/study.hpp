#pragma once

#include "common/command.hpp"
#include "common/report.hpp"
#include "common/workspace.hpp"
#include "lagrangian/system.hpp"

namespace orrery::app::lagrangian {

struct StudyPlan {
  System system;
  std::string preset = "default";
  std::optional<std::int64_t> epochs;  // Of the published networks, instead of their own.
  std::uint64_t seed = 0;
};

// Trains the networks of one experiment on the same states, and runs them from the same starts. Writes the
// models, the figures and the report in `folder`, and returns the results.
Json reproduce_study(const StudyPlan& plan, const std::filesystem::path& folder, const Workspace& workspace,
                     const Context& command);

// Ours beside the published ones.
Grid results_grid(const Json& results);

}  // namespace orrery::app::lagrangian
