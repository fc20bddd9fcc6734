#pragma once

#include <string>
#include <vector>

#include "scales.hpp"

namespace orrery::physics::identification {

// Evenly spaced nodes in one recording.
struct Piece {
  Index recording;
  double start;
  Index steps;
};

// The parts of the recordings that are fitted: measured throughout, in motion, and not too many. Adds to
// `remarks` what it leaves out.
std::vector<Piece> choose_pieces(const Curves& curves, const Scales& scales,
                                 std::vector<std::string>& remarks);

double duration_of(const std::vector<Piece>& pieces, const Scales& scales);

}  // namespace orrery::physics::identification
