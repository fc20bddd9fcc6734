#pragma once

#include "outside_forces.hpp"

namespace orrery::physics::identification {

// One term of a `Series`.
struct Term {
  Vector wave;
  bool is_sine = false;
  Indices factors;  // Coordinates, each divided by its swing.
  Matrix mass;      // What it adds to M; empty for a term of V.
  // Whether it is zero at the centre, so that it cannot stand in for a constant.
  bool is_levelled = false;
  double penalty = essential;
};

// a b' + b a', or a a' if they are equal.
Matrix symmetric_pattern(const Vector& a, const Vector& b);

// With no weights.
Series series_of(const std::vector<Term>& terms, const Grid& grid);

// The terms from which a series is chosen, the simplest first. The first n are the constants on M's diagonal.
std::vector<Term> dictionary(const Grid& grid);
std::vector<Channel> all_channels(const Grid& grid);

}  // namespace orrery::physics::identification
