#pragma once

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <string_view>

#include <boost/test/unit_test.hpp>

#include <orrery/core/io/file.hpp>
#include <orrery/core/tensor.hpp>

#include "scratch.hpp"

namespace orrery::io::testing {

// Made by tests/peers/make_io_fixtures.py.
inline const std::filesystem::path fixtures = ORRERY_TESTS "/io/fixtures";

template <class Expected = InputError>
void check_refused(const std::function<void()>& action, std::string_view part_of_message) {
  try {
    action();
    BOOST_ERROR("nothing was thrown; expected: " << part_of_message);
  } catch (const Expected& error) {
    BOOST_TEST(std::string_view(error.what()).find(part_of_message) != std::string_view::npos,
               "expected: " << part_of_message << "\n     got: " << error.what());
  }
}

inline std::string bytes_of(const Tensor& array) {
  std::string bytes(array.size() * size_of(array.dtype()), '\0');
  array.copy_to(bytes.data(), array.dtype());
  return bytes;
}

inline bool identical(const Tensor& left, const Tensor& right) {
  return left.dtype() == right.dtype() && left.shape() == right.shape() && bytes_of(left) == bytes_of(right);
}

// Any dtype, up to four axes that may be empty, and any bits.
inline Tensor random_tensor(std::mt19937_64& random) {
  Shape shape;
  for (auto rank = random() % 5; rank > 0; --rank) shape.push_back(static_cast<Index>(random() % 5));
  const auto dtype = static_cast<Dtype>(random() % 5);
  const BlankTensor blank = blank_tensor(shape, dtype);
  for (std::byte& byte : blank.bytes) byte = static_cast<std::byte>(random() % (dtype == boolean ? 2 : 256));
  return blank.tensor;
}

// Reads thousands of damaged copies of `original`. Each must be read, or refused by the name "damaged".
inline void check_survives_damage(const std::string& original,
                                  const std::function<void(const std::string&)>& read) {
  constexpr std::string_view syntax = "\"',;\t\r\n #.-0199{}[]():";
  constexpr int trials = 3000;
  std::mt19937_64 random(original.size());
  int refused = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::string bytes = original;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t position = random() % (bytes.size() + 1);
      const std::size_t removed = random() % 20 == 0 ? bytes.size() : random() % 2;
      const char byte = random() % 2 == 0 ? syntax[random() % syntax.size()] : static_cast<char>(random());
      bytes.replace(position, removed, random() % 4 == 0 ? 0 : 1, byte);
    }
    try {
      read(bytes);
    } catch (const InputError& error) {
      ++refused;
      BOOST_TEST_REQUIRE(std::string_view(error.what()).starts_with("damaged"), error.what());
    }
  }
  BOOST_TEST(refused > 0);
  BOOST_TEST(refused < trials);
}

}  // namespace orrery::io::testing
