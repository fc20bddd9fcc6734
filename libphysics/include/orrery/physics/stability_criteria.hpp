#pragma once

#include <orrery/physics/circumbinary.hpp>

// Published fits to the smallest stable semi-major axis of a circumbinary planet, in binary separations. `e`
// is the binary's eccentricity and `mu` the lighter star's share of the mass.
namespace orrery::physics {

// Holman & Wiegert 1999, for 1e4 binary periods. Fitted for e <= 0.7 and 0.1 <= mu <= 0.5.
double holman_wiegert(double e, double mu);

// Quarles et al. 2018 (arXiv:1802.08868), for 1e5 binary periods, e <= 0.8 and mu <= 0.5. Fit 1 has the terms
// of Holman and Wiegert. Fit 2 has the cube root of mu in place of mu.
double quarles_fit1(double e, double mu);
double quarles_fit2(double e, double mu);

// Georgakarakos et al. 2024 (arXiv:2404.13746), for 1e6 planet periods, any inclination, both eccentricities
// to 0.9, and mu from 0.01; a smaller mu is taken as that. Inside the inner border every starting phase is
// unstable, and beyond the outer one every phase is stable. `system.a` is not used.
double georgakarakos_inner(const Circumbinary& system);
double georgakarakos_outer(const Circumbinary& system);

// The terms of both borders, fitted to Orrery's simulations for mu from 0.001: the a at which half of all
// systems keep ten orbits for 1e4 binary periods.
double georgakarakos_refitted(const Circumbinary& system);

}  // namespace orrery::physics
