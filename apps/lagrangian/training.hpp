#pragma once

#include "common/command.hpp"
#include "common/workspace.hpp"
#include "lagrangian/model.hpp"
#include "lagrangian/recipe.hpp"
#include "lagrangian/system.hpp"

namespace orrery::app::lagrangian {

struct Training {
  Recipe recipe;
  Index angles = 0;
  Names context;
  std::optional<System> system;  // That the data came from, if known.
  std::uint64_t seed = 0;

  Json settings() const;
  // Throws an InputError if the recipe cannot be followed on these states.
  void check(const States& data) const;
  // It depends only on the seed and the share, so all the networks of a study get the same one.
  Split split(const States& data) const;

  // Shows its progress under `label`, and continues from its checkpoints in the workspace. The held-out
  // states choose nothing. The model's results have the error on them, and the losses of each stage.
  Model run(const States& data, const std::string& label, const Workspace& workspace,
            const Context& command) const;
};

// The states that `train` and `reproduce` simulate: never those of `simulate`, which can thus make a test
// set.
States draw_training_states(const System& system, Index count, std::uint64_t seed);

}  // namespace orrery::app::lagrangian
