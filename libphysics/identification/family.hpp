#pragma once

#include <cmath>
#include <memory>

#include "grid.hpp"

namespace orrery::physics::identification {

// The penalty of a parameter that is always fitted, and of one that never is.
inline constexpr double essential = 0;
inline constexpr double pinned = HUGE_VAL;

struct Parameter {
  // Its value while it is not used, and the centre of a normal prior with the deviation `scale`.
  double rest = 0;
  double scale = 1;
  // How much chi-square it must save to be used.
  double penalty = essential;
  double lower = -HUGE_VAL;
  // Parameters with the same group above 0 share a scale that is learnt from the data.
  int group = 0;
  std::string name;
};
using Parameters = std::vector<Parameter>;

// Values for all of a family's parameters. Those that are not used are at rest.
struct Estimate {
  // With only the essential ones used.
  static Estimate at_rest(const Parameters& parameters);

  Indices used_indices() const;
  double penalties(const Parameters& parameters) const;

  Vector values;
  std::vector<bool> used;
};

// Equations of motion with parameters. `values` has them all, and the terms of those not `used` may be
// skipped.
class Family {
 public:
  virtual ~Family() = default;

  virtual Tensor accelerations(const Tensor& values, const std::vector<bool>& used, const Tensor& q,
                               const Tensor& v, const Tensor& forces) const = 0;
  // Zero at those accelerations, and linear in a.
  virtual Tensor imbalance(const Tensor& values, const std::vector<bool>& used, const Tensor& q,
                           const Tensor& v, const Tensor& a, const Tensor& forces) const = 0;

  Parameters parameters;
};

class MachineFamily : public Family {
 public:
  // Its `drive` has a row for each of the grid's force columns.
  virtual Machine machine(const Tensor& values, const std::vector<bool>& used) const = 0;
  Machine machine(const Estimate& estimate) const {
    return machine(from_eigen(estimate.values), estimate.used);
  }

  Tensor accelerations(const Tensor& values, const std::vector<bool>& used, const Tensor& q, const Tensor& v,
                       const Tensor& forces) const final;
  Tensor imbalance(const Tensor& values, const std::vector<bool>& used, const Tensor& q, const Tensor& v,
                   const Tensor& a, const Tensor& forces) const final;

  // The coordinate of each force column.
  Indices driven;
};

// A family with its present estimate.
template <class Kind>
struct Start {
  std::shared_ptr<Kind> family;
  Estimate estimate;
};

// a = (q, v, forces, 1) x a matrix, from a regression on the smooth curves.
Start<Family> start_linear(const Grid& grid, const Stretches& stretches);

// The base with a `Correction` that is zero to begin with.
Start<MachineFamily> start_network(const Grid& grid, const Start<MachineFamily>& base, std::uint64_t seed);

}  // namespace orrery::physics::identification
