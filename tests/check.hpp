#pragma once

#include <boost/test/unit_test.hpp>

#include <orrery/core/check.hpp>

// Passes if the statement throws an orrery::Error whose message contains `text`.
#define CHECK_THROWS_WITH(statement, text)                                                  \
  BOOST_CHECK_EXCEPTION(statement, orrery::Error, [&](const orrery::Error& error) {         \
    const bool found = std::string_view(error.what()).find(text) != std::string_view::npos; \
    BOOST_CHECK_MESSAGE(found, "the message is: " << error.what());                         \
    return found;                                                                           \
  })
