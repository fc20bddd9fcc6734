#pragma once

// Checks for unit tests, under any framework.

#include <functional>
#include <iosfwd>
#include <string>

#include <orrery/core/autodiff.hpp>

namespace orrery {

// True if the check passed. Printed, it says what went wrong.
struct CheckResult {
  std::string failure;

  explicit operator bool() const { return failure.empty(); }
};
std::ostream& operator<<(std::ostream& stream, const CheckResult& result);

// Elements agree if |actual - expected| <= absolute + relative |expected|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// The shapes must be equal, unless `expected` is a plain number. NaN agrees with NaN, and an infinity with
// itself. With no tolerance, the values must be equal.
CheckResult close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {});
CheckResult close(const Tensor& actual, double expected, const Tolerance& tolerance = {});

struct DerivativeCheck {
  int order = 3;
  // The error allowed against differences, relative to each derivative. Their own error is estimated and
  // added.
  double tolerance = 1e-6;
  // The first step of the differences, relative to each element's size, or to 1 for zeros.
  double step = 1e-3;
  // Inputs with more elements than this are probed at this many, and along one random direction through them
  // all.
  Index most_elements = 12;
  // Turn these off for a function that reads values, or that is not defined where its elements repeat.
  bool compiled = true;
  bool broadcast = true;
  std::uint64_t seed = 0;
};

CheckResult check_flat_derivatives(const std::function<Tensors(const Tensors&)>& function,
                                   const Tensors& inputs, const DerivativeCheck& options);

// Checks every derivative of `function` at x up to the given order, in float64: each order against
// differences of the one below, reverse mode against forward, compiled against eager, and strided and
// broadcast inputs against dense ones. x and the result are trees; for several arguments, pass a tuple. Keep
// x away from kinks.
template <class Function = Tensor(const Tensor&), class Tree>
CheckResult check_derivatives(const Function& function, const Tree& x, const DerivativeCheck& options = {}) {
  const auto flat = [&](const Tensors& inputs) {
    if constexpr (std::invocable<const Function&, const Tree&>) {
      return tensors_of(function(with_tensors(x, inputs)));
    } else {
      return tensors_of(std::apply(function, with_tensors(x, inputs)));
    }
  };
  return check_flat_derivatives(flat, tensors_of(x), options);
}

}  // namespace orrery
