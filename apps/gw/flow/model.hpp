#pragma once

#include "common/command.hpp"
#include "gw/flow/method.hpp"
#include "gw/flow/recipe.hpp"
#include "gw/flow/setup.hpp"

namespace orrery::app::gw {

// A trained flow, with all that is needed to use it.
struct Model {
  static Model load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  // Stands for it among a run's settings.
  std::string identity() const;
  // To draw this many sources.
  Work work(Index draws) const;
  // It keeps references to the model and to both arguments.
  Reading read(const Likelihood& event, const SourcePrior& prior) const;

  Setup setup;
  Recipe recipe;
  Index context = 0;  // Features.
  flows::Flow flow;
  std::map<std::string, Tensor> encoder;
  Json settings;
  Json results;  // Of its training.
};

}  // namespace orrery::app::gw
