#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include <orrery/physics/stability_criteria.hpp>

namespace orrery::physics {
namespace {

double polynomial(const std::array<double, 7>& coefficients, double e, double mu) {
  const std::array terms{1.0, e, e * e, mu, e * mu, mu * mu, e * e * mu * mu};
  return std::inner_product(terms.begin(), terms.end(), coefficients.begin(), 0.0);
}

// For log10 a, with every term of Georgakarakos's two borders. Their cubics in log mu turn upwards below the
// range of their fit, so a companion counts as `least_mu` or more.
double cubic(const std::array<double, 20>& coefficients, const Circumbinary& system, double least_mu) {
  const double m = std::log10(std::max(system.light_mass(), least_mu));
  const double i = system.inclination * std::numbers::pi / 180;
  const double e = system.e;
  const double p = system.e_planet;
  const std::array terms{1.0,       m,         i,         e,         p,         m * m,    i * i,
                         e * e,     p * p,     m * e,     m * p,     i * e,     i * p,    m * e * e,
                         m * p * p, i * i * e, m * m * m, i * i * i, e * e * e, p * p * p};
  return std::pow(10, std::inner_product(terms.begin(), terms.end(), coefficients.begin(), 0.0));
}

}  // namespace

double holman_wiegert(double e, double mu) {
  return polynomial({1.60, 5.10, -2.22, 4.12, -4.27, -5.09, 4.61}, e, mu);
}

double quarles_fit1(double e, double mu) {
  return polynomial({1.48, 3.92, -1.41, 5.14, 0.33, -7.95, -4.89}, e, mu);
}

double quarles_fit2(double e, double mu) {
  return polynomial({0.93, 2.67, -0.25, 3.72, 2.25, -2.72, -4.17}, e, std::cbrt(mu));
}

double georgakarakos_inner(const Circumbinary& system) {
  return cubic(
      {0.20729, -0.32875, 0.10339, 0.58433,  0.36623,  -0.25569, -0.06425, -0.38387, 1.01951, 0.26910,
       0.38912, -0.19863, 0,       -0.25361, -0.30333, 0.09080,  -0.05955, 0,        0,       0},
      system, 0.01);
}

double georgakarakos_outer(const Circumbinary& system) {
  return cubic({0.23612,  -0.29377, 0.22710, 1.06753, 0.62109, -0.21512, -0.06648, -1.52936, -0.4748, 0, 0,
                -0.31329, -0.00869, 0,       0,       0.11846, -0.03932, -0.00933, 0.87506,  1.25895},
               system, 0.01);
}

double georgakarakos_refitted(const Circumbinary& system) {
  return cubic({0.3286, -0.2192, 0.0125, 0.5576,  0.8750,  -0.2084, -0.0053, -0.5250, -1.1889, 0.0090,
                0.1260, -0.1544, 0.0020, -0.0037, -0.0421, 0.0745,  -0.0380, -0.0091, 0.2363,  1.6653},
               system, 0.001);
}

}  // namespace orrery::physics
