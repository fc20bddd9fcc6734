#include <array>
#include <cmath>
#include <numeric>

#include <orrery/physics/stability_criteria.hpp>

namespace orrery::physics {
namespace {

double polynomial(const std::array<double, 7>& coefficients, double e, double mu) {
  const std::array terms{1.0, e, e * e, mu, e * mu, mu * mu, e * e * mu * mu};
  return std::inner_product(terms.begin(), terms.end(), coefficients.begin(), 0.0);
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

}  // namespace orrery::physics
