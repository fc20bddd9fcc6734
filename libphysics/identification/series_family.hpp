#pragma once

#include "terms.hpp"

namespace orrery::physics::identification {

// Machines whose first parameters are the weights of these terms. The first n terms must make a positive M.
class SeriesFamily final : public MachineFamily {
 public:
  SeriesFamily(const Grid& grid, std::vector<Term> terms, std::vector<Channel> channels,
               const Wiring& wiring);

  using MachineFamily::machine;
  Machine machine(const Tensor& values, const std::vector<bool>& used) const override;

  // A `Balance` is known only up to a factor. This sets it, by the first force or else the first mass, and
  // gives the parameters their scales.
  void calibrate(Estimate& estimate);

  const std::vector<Term>& terms() const { return terms_; }
  const OutsideForces& outside() const { return outside_; }

 private:
  const Grid& grid_;
  std::vector<Term> terms_;
  OutsideForces outside_;
};

// The mean over some of the grid's states.
Matrix typical_mass(const Machine& machine, const Grid& grid);

struct Balance : Start<SeriesFamily> {
  // Twice the negative log likelihood, with the penalties. It compares families on the same stretches.
  double score = HUGE_VAL;
};

// The first estimate, which needs no guess: the terms and weights that best balance the equations of motion
// at the smooth curves' accelerations.
Balance balance(std::shared_ptr<SeriesFamily> family, const Grid& grid, const Stretches& stretches);

// The dictionary's best balance over the possible wirings, calibrated.
Start<MachineFamily> start_series(const Grid& grid, const Stretches& stretches);

}  // namespace orrery::physics::identification
