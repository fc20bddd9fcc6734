#pragma once

namespace orrery::physics::gw {

// A binary of unit total mass with its spins along L. The first body is the heavier.
struct AlignedBinary {
  AlignedBinary(double mass_a, double mass_b, double spin_a, double spin_b);

  double mass_1, mass_2;
  double chi_1, chi_2;
  double eta;  // mass_1 mass_2.
};

// The fundamental l = m = 2 mode of the final black hole, as frequencies times a mass.
struct Ringdown {
  double frequency;
  double damping;
};

// Times the black hole's own mass.
Ringdown kerr_ringdown(double spin);

// Times the binary's mass. `in_plane_spin` is the binary's angular momentum across L, which the remnant
// keeps.
Ringdown remnant_ringdown(const AlignedBinary& binary, double in_plane_spin);

}  // namespace orrery::physics::gw
