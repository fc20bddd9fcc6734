#pragma once

#include <functional>
#include <span>

#include <orrery/ml/inference/importance.hpp>

namespace orrery::inference {

// The particles of independent runs, carried on as Markov chains until there are enough samples and the runs
// agree. It is a plain value, which can be saved and continued.
struct Chains {
  // Takes runs of the same size, such as those of `temper`.
  static Chains pool(std::span<const Samples> runs);

  Samples samples;  // Run by run, and within that chain by chain.
  int runs = 0;
  Index length = 1;   // Samples kept of each chain.
  Index spacing = 0;  // Moves between them.
  Index moves = 0;    // Of each chain, in all.

  Index count() const { return samples.size() / length; }
};

// The worst of the coordinates and the log density, each judged by its ranks.
struct Convergence {
  double effective_samples = 0;
  double divergence = 0;    // Jensen-Shannon, of one run from the rest.
  bool runs_agree = false;  // Whether that is within what chance gives.
};

Convergence diagnose(const Chains& chains);

struct Extension {
  Index length = 5;
  // To be reached, and so below the number of chains times `length`.
  double effective_samples = 0;
  Index most_moves = 20000;
  std::function<void(const Chains&, const Convergence&)> on_stage;

  bool is_met(const Convergence& state) const {
    return state.runs_agree && state.effective_samples >= effective_samples;
  }
};

// Runs stages of growing length until the options are met or the moves run out: see `diagnose`. Each stage
// learns its moves from the one before, and replaces its samples. All runs share the moves, so a mode that
// one found reaches the others. If the target has changed a little, set `spacing` to 0, which forces a stage.
Chains extend(const Target& target, Chains chains, const Extension& options, const RandomStream& random);

struct ChainEvidence {
  Evidence evidence;
  WeightSummary weights;  // Of the draws that it used.
};

// Fits a mixture to half of the chains, draws from it, and bridges to the other half.
ChainEvidence estimate_evidence(const Target& target, const Chains& chains, Index draws,
                                const RandomStream& random);

}  // namespace orrery::inference
