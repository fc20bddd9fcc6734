#pragma once

#include <memory>
#include <span>
#include <vector>

#include <orrery/ml/inference/target.hpp>

namespace orrery::inference {

struct StudentMixture;

// A smooth density fitted to samples: a mixture of Student's t distributions in the logits of the
// coordinates. One broad component keeps it from vanishing anywhere in the cube.
class Mixture : public Proposal {
 public:
  // It takes as many components as the samples can support, up to 48.
  Mixture(const Samples& samples, std::span<const int> periodic, RandomStream random);

  void draw(RandomStream& random, std::span<double> point) const override;
  double log_density(Point point) const override;

  // A step that is reversible with respect to this density, so that Metropolis's rule needs only the ratio of
  // importance weights. It stays in one component, and renews each of its whitened coordinates by the part in
  // `sizes`, from 0 to 1. Returns the log density at `from`.
  double step(Point from, std::span<const double> sizes, RandomStream& random, std::span<double> to) const;

 private:
  // Returns the logarithm of the Jacobian.
  double to_logits(Point point, std::span<double> logits) const;
  void from_logits(std::span<double> point) const;

  std::vector<double> cuts_;  // Where each periodic coordinate is cut open; 0 for the others.
  std::shared_ptr<const StudentMixture> mixture_;
};

}  // namespace orrery::inference
