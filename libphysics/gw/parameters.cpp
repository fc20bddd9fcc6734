#include <algorithm>
#include <cmath>
#include <numbers>

#include <orrery/physics/gw/parameters.hpp>

#include "geometry.hpp"

namespace orrery::physics::gw {

using std::numbers::pi;

double chirp_mass(const Parameters& source) {
  const double total = source.mass_1 + source.mass_2;
  return total * std::pow(source.mass_1 * source.mass_2 / square(total), 0.6);
}

double mass_ratio(const Parameters& source) { return source.mass_2 / source.mass_1; }

double chi_eff(const Parameters& source) {
  return (source.mass_1 * source.a_1 * std::cos(source.tilt_1) +
          source.mass_2 * source.a_2 * std::cos(source.tilt_2)) /
         (source.mass_1 + source.mass_2);
}

double chi_p(const Parameters& source) {
  return precessing_spin(source.mass_1, source.mass_2, source.a_1 * std::abs(std::sin(source.tilt_1)),
                         source.a_2 * std::abs(std::sin(source.tilt_2)));
}

void set_masses(Parameters& source, double chirp_mass, double mass_ratio) {
  source.mass_1 = chirp_mass * std::pow((1 + mass_ratio) / (mass_ratio * mass_ratio * mass_ratio), 0.2);
  source.mass_2 = source.mass_1 * mass_ratio;
}

double chirp_time(const Parameters& source, double frequency) {
  const double total = source.mass_1 + source.mass_2;
  const double eta = source.mass_1 * source.mass_2 / square(total);
  const double v = std::cbrt(pi * total * solar_mass_seconds * frequency);
  // Poisson & Will 1995 (gr-qc/9502040), with both spins taken as chi_eff in the spin-orbit term.
  const double spin_orbit = (113 - 76 * eta) / 12 * chi_eff(source);
  const double series = 1 + (743.0 / 252 + 11 * eta / 3) * v * v - 1.6 * (4 * pi - spin_orbit) * v * v * v +
                        (3058673.0 / 508032 + 5429 * eta / 504 + 617 * eta * eta / 72) * square(v * v);
  return 5 * total * solar_mass_seconds / (256 * eta * std::pow(v, 8)) * std::max(series, 0.0);
}

bool is_precessing(const Parameters& source) { return chi_p(source) > 1e-5; }

CartesianSpins cartesian_spins(const Parameters& source, double reference_frequency) {
  const auto spin = [](double size, double tilt, Angle azimuth) {
    const Vector unit = direction(Angle::of(tilt), azimuth);
    return Vector{size * unit[0], size * unit[1], size * unit[2]};
  };
  const Vector spin_1 = spin(source.a_1, source.tilt_1, {});
  const Vector spin_2 = spin(source.a_2, source.tilt_2, Angle::of(source.phi_12));
  // Like bilby, this leaves exactly aligned spins alone.
  const auto is_aligned = [](double size, double tilt) { return size == 0 || tilt == 0 || tilt == pi; };
  if (is_aligned(source.a_1, source.tilt_1) && is_aligned(source.a_2, source.tilt_2))
    return {source.theta_jn, {0, 0, spin_1[2]}, {0, 0, spin_2[2]}};

  // The angles are defined with L to first post-Newtonian order.
  const double total = source.mass_1 + source.mass_2;
  const double eta = source.mass_1 * source.mass_2 / square(total);
  const double v = std::cbrt(pi * total * solar_mass_seconds * reference_frequency);
  const Vector j =
      total_momentum(eta / v * (1 + (1.5 + eta / 6) * v * v), source.mass_1 / total, spin_1, spin_2);

  // Seen down J, the line of sight is pi/2 - phi_jl ahead of L, which lies at the azimuth pi.
  const Angle ahead = Angle::of(source.phi_jl).complement();
  const Vector about_j = direction(Angle::of(source.theta_jn), ahead + Angle{-1, 0});
  const Vector sight =
      about_z(about_y(about_j, Angle::towards(j[2], in_plane(j), {})), Angle::towards(j[0], j[1], {}));
  const Angle turn = Angle::of(source.phase).complement() + -Angle::towards(sight[0], sight[1], {});
  return {std::atan2(in_plane(sight), sight[2]), about_z(spin_1, turn), about_z(spin_2, turn)};
}

}  // namespace orrery::physics::gw
