#define BOOST_TEST_MODULE orrery
#include <boost/test/unit_test.hpp>
