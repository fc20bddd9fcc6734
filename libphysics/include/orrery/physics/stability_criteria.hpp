#pragma once

// Published fits to the smallest stable semi-major axis of a circumbinary planet, in binary separations. `e`
// is the binary's eccentricity and `mu` the lighter star's share of the mass.
namespace orrery::physics {

// Holman & Wiegert 1999, for 1e4 binary periods. Fitted for e <= 0.7 and 0.1 <= mu <= 0.5.
double holman_wiegert(double e, double mu);

// Quarles et al. 2018 (arXiv:1802.08868), for 1e5 binary periods, e <= 0.8 and mu <= 0.5. Fit 1 has the terms
// of Holman and Wiegert. Fit 2 has the cube root of mu in place of mu.
double quarles_fit1(double e, double mu);
double quarles_fit2(double e, double mu);

}  // namespace orrery::physics
