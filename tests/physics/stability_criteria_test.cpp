#include <cmath>
#include <numbers>

#include <boost/test/unit_test.hpp>

#include <orrery/physics/stability_criteria.hpp>

using namespace orrery::physics;
using boost::test_tools::tolerance;

BOOST_AUTO_TEST_CASE(criteria_give_the_values_worked_by_hand) {
  BOOST_TEST(holman_wiegert(0, 0.5) == 2.3875, tolerance(1e-12));
  BOOST_TEST(holman_wiegert(0.5, 0.2) == 3.8345, tolerance(1e-12));
  BOOST_TEST(quarles_fit1(0.5, 0.2) == 3.7816, tolerance(1e-12));
  BOOST_TEST(quarles_fit2(0.5, 0.125) == 3.684375, tolerance(1e-12));
}

// With log10 mu = -1 and the rest 0 or 1, each border is a signed sum of its coefficients.
BOOST_AUTO_TEST_CASE(georgakarakos_borders_give_the_values_worked_by_hand) {
  BOOST_TEST(std::log10(georgakarakos_inner({.mu = 0.1})) == 0.3399, tolerance(1e-9));
  BOOST_TEST(std::log10(georgakarakos_outer({.mu = 0.1})) == 0.35409, tolerance(1e-9));
  const Circumbinary ones{.e = 1, .mu = 0.1, .e_planet = 1, .inclination = 180 / std::numbers::pi};
  BOOST_TEST(std::log10(georgakarakos_inner(ones)) == 1.75613, tolerance(1e-9));
  BOOST_TEST(std::log10(georgakarakos_outer(ones)) == 2.12033, tolerance(1e-9));
}
