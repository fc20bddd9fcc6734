#include "autodiff/close.hpp"

#include <cmath>
#include <ostream>

#include <fmt/format.h>

#include <orrery/core/check.hpp>
#include <orrery/core/ops.hpp>

namespace orrery {

bool agree(double actual, double expected, double allowed) {
  if (std::isfinite(actual) && std::isfinite(expected)) return std::abs(actual - expected) <= allowed;
  return actual == expected || (std::isnan(actual) && std::isnan(expected));
}

Shape unravel_index(Index flat, Shape shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const Index size = shape[axis];
    shape[axis] = flat % size;
    flat /= size;
  }
  return shape;
}

std::ostream& operator<<(std::ostream& stream, const CheckResult& result) {
  return stream << (result ? "passed" : result.failure);
}

CheckResult close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (actual.shape() != expected.shape()) {
    return {fmt::format("the shape is {}, but {} was expected", to_string(actual.shape()),
                        to_string(expected.shape()))};
  }
  const auto compare = [&]<class T>(T) -> CheckResult {
    const std::vector<T> seen = actual.to_vector<T>();
    const std::vector<T> wanted = expected.to_vector<T>();
    for (Index i = 0; i < std::ssize(seen); ++i) {
      const auto target = static_cast<double>(wanted[i]);
      const double allowed = tolerance.absolute + tolerance.relative * std::abs(target);
      const bool must_be_equal = std::integral<T> && allowed == 0;
      if (must_be_equal ? seen[i] == wanted[i] : agree(static_cast<double>(seen[i]), target, allowed))
        continue;
      return {fmt::format("element {} is {}, but {} was expected, within {:.3g}",
                          to_string(unravel_index(i, actual.shape())), seen[i], wanted[i], allowed)};
    }
    return {};
  };
  // A float64 cannot tell all int64s apart.
  return is_floating(actual.dtype()) || is_floating(expected.dtype()) ? compare(double{})
                                                                      : compare(std::int64_t{});
}

CheckResult close(const Tensor& actual, double expected, const Tolerance& tolerance) {
  return close(actual, full(actual.shape(), expected), tolerance);
}

}  // namespace orrery
