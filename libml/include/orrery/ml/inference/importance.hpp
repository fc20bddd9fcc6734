#pragma once

#include <span>
#include <vector>

#include <orrery/ml/inference/target.hpp>

namespace orrery::inference {

struct Evidence {
  double log_value = 0;
  double error = 0;  // Of the logarithm: one standard deviation.
};

// What importance weights say of the target, and of the proposal.
struct WeightSummary {
  Evidence evidence;             // The mean weight.
  double effective_samples = 0;  // Kish's: (sum w)^2 / sum w^2.
  double efficiency = 0;         // That over the draws. A few hundred draws can overstate it severalfold.
  double largest_weight = 0;     // As a part of the sum.
};

// A weight of minus infinity or NaN counts as a draw of no weight. If all are, the evidence is minus
// infinity.
WeightSummary summarise_weights(std::span<const double> log_weights);

// Systematic resampling: `count` rows in increasing order, each as often as its weight asks, to within one.
std::vector<Index> resample(std::span<const double> log_weights, Index count, RandomStream random);

// Draws from `first` with the probability `share`, and otherwise from `second`, so that a sharp proposal can
// have a broad one behind it. It keeps references to both.
class Either : public Proposal {
 public:
  Either(double share, const Proposal& first, const Proposal& second)
      : share_(share), first_(first), second_(second) {}

  void draw(RandomStream& random, std::span<double> point) const override;
  double log_density(Point point) const override;

 private:
  double share_;
  const Proposal& first_;
  const Proposal& second_;
};

struct WeightedSamples {
  Samples samples;
  std::vector<double> log_weights;
};

// Without a proposal, the draws are uniform in the cube.
WeightedSamples importance_sample(const Target& target, const Proposal* proposal, Index draws,
                                  const RandomStream& random);

// The evidence by Meng & Wong's bridge between weighted draws from a proposal and samples of the target, each
// given as ln(target / proposal). Unlike the mean weight, it holds up where the proposal's tails are too
// thin. The samples come in chains of `length`, and the proposal must not have been fitted to them.
Evidence bridge_evidence(std::span<const double> at_draws, std::span<const double> at_samples,
                         Index length = 1);

}  // namespace orrery::inference
