#pragma once

#include <array>

#include "geometry.hpp"
#include "phenom_carrier.hpp"

namespace orrery::physics::gw {

// How L moves about J in IMRPhenomPv2 (Hannam et al. 2014, arXiv:1308.3271): all the spin across L is put on
// the heavier body, and (alpha, beta, epsilon) are the Euler angles of the frame that follows the orbit.
class Precession {
 public:
  // `reference` is the reduced frequency at which the spins are given.
  Precession(const Parameters& source, const CartesianSpins& spins, const AlignedBinary& binary,
             const Reduced<double>& reference);

  double in_plane_spin() const { return in_plane_spin_; }
  Angle view() const { return view_; }                  // Between J and the line of sight.
  Angle polarisation() const { return polarisation_; }  // From the model's axes on the sky to LAL's.

  Pack alpha(const Reduced<Pack>& at) const { return alpha_(at); }
  double turn(const Reduced<double>& from, const Reduced<double>& to) const {
    return alpha_(to) - alpha_(from);
  }
  // Less the orbital phase at the reference frequency, which enters the waveform in the same way.
  Pack epsilon(const Reduced<Pack>& at) const { return epsilon_(at); }

  // The cosine and sine of beta. Like LAL, this keeps it below pi/2 even when the spin outweighs L.
  ComplexPack beta(const Reduced<Pack>& at) const {
    const Pack along = xsimd::abs(orbital_momentum(at) + aligned_spin_) + 1e-100;
    return ComplexPack{along, Pack(in_plane_spin_)} *
           (1.0 / xsimd::sqrt(along * along + square(in_plane_spin_)));
  }

 private:
  struct AngleSeries {
    std::array<double, 4> falling;  // In powers of f^(-1/3).
    double log, rising;

    template <class Real>
    Real operator()(const Reduced<Real>& at) const {
      return polynomial(falling, at.inverse_cube_root) + log * at.log + rising * at.cube_root;
    }
  };

  template <class Real>
  Real orbital_momentum(const Reduced<Real>& at) const {
    return polynomial(momentum_, at.cube_root * at.cube_root) * at.inverse_cube_root;
  }

  void set_series(const AlignedBinary& binary);

  std::array<double, 3> momentum_{};
  double aligned_spin_ = 0;
  double in_plane_spin_ = 0;
  AngleSeries alpha_{};
  AngleSeries epsilon_{};
  Angle view_;
  Angle polarisation_;
};

}  // namespace orrery::physics::gw
