#pragma once

#include <orrery/physics/identification/identify.hpp>

#include "scales.hpp"

namespace orrery::physics::identification {

// The nodes from `first` to `first + steps`.
struct Stretch {
  Index first = 0;
  Index steps = 0;

  Index last() const { return first + steps; }
};
using Stretches = std::vector<Stretch>;

// Each stretch in equal parts of about this many steps.
Stretches cut(const Stretches& stretches, Index steps);
Index count_steps(const Stretches& stretches);

// All the recordings at even steps of time, in radians, with a row for each node. A fit's cost then follows
// the length of the motion, however densely it was sampled.
struct Grid {
  // Adds to `remarks` what it leaves out.
  Grid(std::span<const Recording> recordings, const IdentifyOptions& options,
       std::vector<std::string>& remarks);

  Index nodes() const { return states.rows(); }
  Index steps_in(double time) const;

  Index n;
  Index angles;
  Scales scales;
  Stretches pieces;  // Of unbroken motion.
  Vector recording, times;

  // From the smooth curves.
  Matrix states;  // q and v
  Matrix accelerations;
  // Whether samples are near enough on both sides for those to be good.
  std::vector<bool> trusted;
  Vector centres;  // Of the motion.

  // For each of q and v: how many samples are nearest to the node, and their mean once moved to it along the
  // curve.
  Matrix counts, measured;

  // The recorded force columns, which may be fewer than n, padded with zeros. Each step has a straight line
  // with the same impulse and first moment as the recorded force: a row holds its n starts, then its n ends.
  Matrix forces;
  Indices force_columns;          // Those that are not all zero.
  bool forces_are_placed = true;  // Whether column i is known to act on coordinate i.
};

}  // namespace orrery::physics::identification
