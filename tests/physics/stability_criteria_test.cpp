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
