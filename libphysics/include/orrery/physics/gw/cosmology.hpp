#pragma once

// Astropy's Planck15, which is bilby's default: flat, with photons and three neutrinos, one of them massive.
// Distances are luminosity distances in Mpc, from 0 to `farthest`; others are an InputError.
namespace orrery::physics::gw::planck15 {

inline constexpr double farthest = 1e6;  // A redshift near 80.

double redshift(double distance);

// dV/dD: the comoving volume per Mpc of distance.
double comoving_volume_density(double distance);

}  // namespace orrery::physics::gw::planck15
