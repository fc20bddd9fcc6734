#include <iostream>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>

using namespace orrery;

// log cosh x, in a form that cannot overflow. Differentiated as written, its `abs` would lose the curvature
// at 0.
Tensor log_cosh(const Tensor& input) {
  static const Elementwise op{
      .name = "log_cosh",
      .value = [](const Tensor& x) { return abs(x) + log((1 + exp(-2 * abs(x))) / 2); },
      .slope = [](const Tensor& x, const Tensor& /*y*/) { return tanh(x); },
  };
  return op(input);
}

int main() {
  std::cout << grad(grad(log_cosh))(scalar(0.0)) << '\n';
  std::cout << check_derivatives(log_cosh, tensor({-3.0, 0.0, 0.5, 800.0})) << '\n';
}
