#pragma once

#include <stdexcept>

namespace orrery {

// Everything that Orrery throws. Messages name the operation, the values seen and, where there is one, the
// remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A fault in a user's file or setting rather than in the program.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace orrery
