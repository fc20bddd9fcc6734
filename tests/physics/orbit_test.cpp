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
  const std::vector<PlanetPhase> angles{{0.1 * std::numbers::pi}};
  const auto planet = follow_orbits({.e = 0.5, .mu = 0.3, .a = 4.2}, angles,
                                    {.periods = 20, .steps = steps, .precision = precision})[0];
  if (!planet) return INFINITY;
  return std::hypot(planet->position[0] + 3.947329252008, planet->position[1] - 0.928405006851);
}

// For a circular binary whose lighter star is on +x, as it is after a whole number of periods.
double jacobi_constant(const Planet& planet, double mu) {
  const auto [x, y, z] = planet.position;
  const auto [u, v, w] = planet.velocity;
  return 2 * ((1 - mu) / std::hypot(x + mu, y, z) + mu / std::hypot(x - 1 + mu, y, z) + x * v - y * u) -
         u * u - v * v - w * w;
}

// The largest relative change among a few orbits.
double jacobi_drift(const Circumbinary& system, const Integration& integration) {
  const std::vector<PlanetPhase> phases{{1.0}, {2.5, 1, 2}, {4.0, 5, 3}};
  const auto ends = follow_orbits(system, phases, integration);
  double largest = 0;
  for (std::size_t index = 0; index < phases.size(); ++index) {
    const auto& end = ends[index];
    if (!end) return INFINITY;
    const double before = jacobi_constant(starting_planet(system, phases[index]), system.mu);
    largest = std::max(largest, std::abs(jacobi_constant(*end, system.mu) / before - 1));
  }
  return largest;
}

double distance(const std::array<double, 3>& from, const std::array<double, 3>& to) {
  return std::hypot(from[0] - to[0], from[1] - to[1], from[2] - to[2]);
}

// REBOUND's Omega = 1, omega = 2 and M = 3.
constexpr PlanetPhase tilted{.mean_longitude = 6, .pericentre_longitude = 3, .node = 1};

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
  BOOST_TEST(jacobi_drift({0, 0.3, 3}, {.precision = Precision::float64}) < 1e-5);
  BOOST_TEST(jacobi_drift({0, 0.3, 3}, {.precision = Precision::float32}) < 1e-4);
  BOOST_TEST(jacobi_drift({0, 0.3, 3}, {.steps = 32, .precision = Precision::float64}) < 1e-8);
}

BOOST_AUTO_TEST_CASE(adaptive_steps_keep_the_jacobi_constant) {
  BOOST_TEST(jacobi_drift({0, 0.001, 1.3}, {}) < 1e-4);
  BOOST_TEST(jacobi_drift({0, 0.001, 3, 0.55, 40}, {}) < 1e-4);
  BOOST_TEST(jacobi_drift({0, 0.001, 1.3}, {.steps = 16, .precision = Precision::float64}) < 1e-7);
  BOOST_TEST(jacobi_drift({0, 0.001, 0.1}, {.periods = 100, .steps = 16}) < 1e-6);
}

BOOST_AUTO_TEST_CASE(the_defaults_tighten_for_a_long_horizon) {
  BOOST_TEST(jacobi_drift({0, 0.3, 7, 0.5, 60}, {.periods = 400'000}) < 1e-6);
}

BOOST_AUTO_TEST_CASE(elements_give_the_state_that_rebound_does) {
  const Planet planet = starting_planet({0.4, 0.01, 3, 0.6, 130}, tilted);
  BOOST_TEST(distance(planet.position, {-1.4304049322111863, 3.0571448926832634, -3.402965006509835}) <
             1e-13);
  BOOST_TEST(distance(planet.velocity, {0.19776409596424235, 0.19999871112498915, 0.06954237808127252}) <
             1e-13);
}

BOOST_AUTO_TEST_CASE(inclined_eccentric_orbits_end_where_ias15_does) {
  const auto end = [](const Circumbinary& system, int steps, Precision precision) {
    const Integration integration{.periods = 20, .steps = steps, .precision = precision};
    return follow_orbits(system, std::vector{tilted}, integration)[0].value_or(Planet{}).position;
  };
  const Circumbinary distant{0.4, 0.3, 6, 0.3, 50};
  const std::array distant_end{1.7373632255280256, 4.951714288436802, 1.702331781866789};
  BOOST_TEST(distance(end(distant, 128, Precision::float64), distant_end) < 1e-9);
  BOOST_TEST(distance(end(distant, 0, Precision::automatic), distant_end) < 1e-3);
  const Circumbinary close{0.4, 0.01, 3, 0.6, 130};
  const std::array close_end{-2.359725027464807, 1.1649370944745145, -3.0683684350393596};
  BOOST_TEST(distance(end(close, 256, Precision::float64), close_end) < 1e-8);
  BOOST_TEST(distance(end(close, 0, Precision::automatic), close_end) < 1e-2);
}

BOOST_AUTO_TEST_CASE(the_plane_is_the_limit_of_a_small_tilt) {
  for (const double a : {2.0, 6.0}) {
    for (const double flat : {0.0, 180.0}) {
      const auto end = [&](double inclination) {
        const Integration integration{.periods = 10, .precision = Precision::float64};
        return follow_orbits({0.2, 0.01, a, 0.2, inclination}, std::vector{tilted}, integration)[0];
      };
      const Planet planar = end(flat).value_or(Planet{{NAN}});
      BOOST_TEST(distance(planar.position, end(std::abs(flat - 1e-7)).value_or(Planet{}).position) < 1e-6);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_orbit_that_comes_close_changes_method_without_a_jolt) {
  // This starts just outside the radius at which adaptive steps take over, and soon dips inside it.
  const auto end = [](int steps, Encounters encounters) {
    const auto planet = follow_orbits(
        {.e = 0.4, .mu = 0.02, .a = 2.05}, std::vector{PlanetPhase{2}},
        {.periods = 8, .steps = steps, .precision = Precision::float64, .encounters = encounters})[0];
    return planet ? std::complex(planet->position[0], planet->position[1]) : NAN;
  };
  BOOST_TEST(end(32, Encounters::resolve) != end(32, Encounters::ignore));
  BOOST_TEST(std::abs(end(32, Encounters::resolve) - end(1024, Encounters::ignore)) < 1e-6);
}

BOOST_AUTO_TEST_CASE(a_single_star_gives_a_kepler_orbit_at_any_distance) {
  for (const double a : {0.05, 0.7, 1.0, 3.0, 5e3}) {
    const auto planet =
        follow_orbits({.e = 0.9, .mu = 0, .a = a}, std::vector{PlanetPhase{1}}, {.periods = 3})[0].value_or(
            Planet{});
    const double angle = 1 + 3 * 2 * std::numbers::pi * std::pow(a, -1.5);
    BOOST_TEST(
        std::hypot(planet.position[0] / a - std::cos(angle), planet.position[1] / a - std::sin(angle)) < 1e-3,
        "a = " << a);
  }
}
