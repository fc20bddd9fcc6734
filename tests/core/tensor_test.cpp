#include <boost/test/unit_test.hpp>

#include <orrery/core/tensor.hpp>

using namespace orrery;

BOOST_AUTO_TEST_CASE(a_tensor_keeps_its_values) {
  BOOST_TEST(tensor({1.0, 2.0}).to_vector<double>().at(1) == 2.0);
}
