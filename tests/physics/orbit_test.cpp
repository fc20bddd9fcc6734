#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <orrery/physics/survival.hpp>

using namespace orrery::physics;

namespace {

// The distance from where REBOUND's IAS15 ends this orbit.
double miss(int steps, Precision precision) {
  const std::vector angles{0.1 * std::numbers::pi};
  const auto planet = follow_orbits({.e = 0.5, .mu = 0.3, .a = 4.2}, angles,
                                    {.periods = 20, .steps = steps, .precision = precision})[0];
  if (!planet) return INFINITY;
  return std::hypot(planet->position[0] + 3.947329252008, planet->position[1] - 0.928405006851);
}

// For a circular binary whose lighter star is on +x, as it is after a whole number of periods.
double jacobi_constant(const Planet<>& planet, double mu) {
  const auto [x, y] = planet.position;
  const auto [u, v] = planet.velocity;
  return 2 * ((1 - mu) / std::hypot(x + mu, y) + mu / std::hypot(x - 1 + mu, y) + x * v - y * u) - u * u -
         v * v;
}

// The largest relative change among a few orbits.
double jacobi_drift(double mu, double a, const Integration& integration) {
  const std::vector angles{1.0, 2.5, 4.0};
  const auto ends = follow_orbits({.e = 0, .mu = mu, .a = a}, angles, integration);
  double largest = 0;
  for (std::size_t index = 0; index < angles.size(); ++index) {
    const auto& end = ends[index];
    if (!end) return INFINITY;
    const double cosine = std::cos(angles[index]);
    const double sine = std::sin(angles[index]);
    const Planet<> start{{a * cosine, a * sine}, {-sine / std::sqrt(a), cosine / std::sqrt(a)}};
    largest = std::max(largest, std::abs(jacobi_constant(*end, mu) / jacobi_constant(start, mu) - 1));
  }
  return largest;
}

}  // namespace

BOOST_AUTO_TEST_CASE(an_orbit_ends_where_ias15_does) {
  BOOST_TEST(miss(8, Precision::float64) < 3e-6);
  BOOST_TEST(miss(256, Precision::float64) < 2e-11);
  BOOST_TEST(miss(8, Precision::float32) < 1e-3);
}

BOOST_AUTO_TEST_CASE(fixed_steps_converge_at_fourth_order) {
  for (const int steps : {32, 64}) {
    const double order = std::log2(miss(steps, Precision::float64) / miss(2 * steps, Precision::float64));
    BOOST_TEST(std::abs(order - 4) < 0.2, "order " << order << " at " << steps << " steps");
  }
}

BOOST_AUTO_TEST_CASE(fixed_steps_keep_the_jacobi_constant) {
  BOOST_TEST(jacobi_drift(0.3, 3, {.precision = Precision::float64}) < 1e-5);
  BOOST_TEST(jacobi_drift(0.3, 3, {.precision = Precision::float32}) < 1e-4);
  BOOST_TEST(jacobi_drift(0.3, 3, {.steps = 32, .precision = Precision::float64}) < 1e-8);
}

BOOST_AUTO_TEST_CASE(adaptive_steps_keep_the_jacobi_constant) {
  BOOST_TEST(jacobi_drift(0.001, 1.3, {}) < 1e-7);
  BOOST_TEST(jacobi_drift(0.001, 0.1, {.periods = 100}) < 1e-6);
}

BOOST_AUTO_TEST_CASE(an_orbit_that_comes_close_changes_method_without_a_jolt) {
  // This starts just outside the radius at which adaptive steps take over, and soon dips inside it.
  const auto end = [](int steps, Encounters encounters) {
    const auto planet = follow_orbits(
        {.e = 0.4, .mu = 0.02, .a = 2.05}, std::vector{2.0},
        {.periods = 8, .steps = steps, .precision = Precision::float64, .encounters = encounters})[0];
    return planet ? std::complex(planet->position[0], planet->position[1]) : NAN;
  };
  BOOST_TEST(end(32, Encounters::resolve) != end(32, Encounters::ignore));
  BOOST_TEST(std::abs(end(32, Encounters::resolve) - end(1024, Encounters::ignore)) < 1e-6);
}

BOOST_AUTO_TEST_CASE(a_single_star_gives_a_kepler_orbit_at_any_distance) {
  for (const double a : {0.05, 0.7, 1.0, 3.0, 5e3}) {
    const auto planet =
        follow_orbits({.e = 0.9, .mu = 0, .a = a}, std::vector{1.0}, {.periods = 3})[0].value_or(Planet<>{});
    const double angle = 1 + 3 * 2 * std::numbers::pi * std::pow(a, -1.5);
    BOOST_TEST(
        std::hypot(planet.position[0] / a - std::cos(angle), planet.position[1] / a - std::sin(angle)) < 1e-3,
        "a = " << a);
  }
}
