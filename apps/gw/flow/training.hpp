#pragma once

#include "common/command.hpp"
#include "common/progress.hpp"
#include "common/workspace.hpp"
#include "gw/flow/model.hpp"
#include "gw/flow/waveform_set.hpp"

namespace orrery::app::gw {

struct Training {
  Setup setup;
  Recipe recipe;
  // For the paper's recipe. Without one, it is made.
  std::optional<WaveformSet> waveforms;

  Json settings(std::uint64_t seed) const;
  // The recipe's minutes count from the start of the stopwatch. A continued run has only what was left of
  // them.
  Model run(const Context& context, const Stopwatch& stopwatch, const Workspace& workspace);
};

// "255,716 parameters, trained on ...".
std::string describe_training(const Model& model);

}  // namespace orrery::app::gw
