#pragma once

#include "series_family.hpp"

namespace orrery::physics::identification {

// How the recorded angles are counted.
struct Convention {
  bool relative = false;
  std::vector<int> signs;

  // From the recorded angles to the links' angles from a common direction.
  Matrix to_absolute() const;
};

// A planar chain of rigid links. With p the links' angles from the downward vertical, and i < j,
//
//   M_ii = inertia_i,   M_ij = length_i moment_j cos(p_i - p_j + skew_i),   V = -sum of moment_i cos p_i
//
// A link's inertia is about its joint, and its moment is g times its mass times the distance to its centre;
// both count the later links as a point mass at its end. `length` is the link's over g, and `skew` the angle
// from its centre to its end. These are all that the motion depends on (Gautier and Khalil 1990). A geared
// motor adds the inertia of its `rotor` on a joint's own speed.
class ChainFamily final : public MachineFamily {
 public:
  // From a balance of the same terms with free weights. Also gives the first estimate.
  ChainFamily(const Grid& grid, Convention convention, const Balance& free, Estimate& estimate);

  using MachineFamily::machine;
  Machine machine(const Tensor& values, const std::vector<bool>& used) const override;

  const Convention& convention() const { return convention_; }

 private:
  // Each has a parameter for every link, and they come in this order.
  enum Kind : std::uint8_t { inertia, moment, length, offset, skew, rotor, kinds };

  Index index_of(Kind kind, Index link) const { return kind * n_ + link; }
  void read_links(const Grid& grid, const Vector& weights, Vector& values) const;

  Index n_;
  Convention convention_;
  Series series_;
  std::unique_ptr<OutsideForces> outside_;
};

// The likeliest conventions and wirings, the best first. All the coordinates must be angles.
std::vector<Start<ChainFamily>> start_chains(const Grid& grid, const Stretches& stretches);

}  // namespace orrery::physics::identification
