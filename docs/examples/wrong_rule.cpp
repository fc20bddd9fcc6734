#include <iostream>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>

using namespace orrery;

int main() {
  // The slope has the right value, but hides half of its own dependence on x.
  const Elementwise cube{
      .name = "cube",
      .value = [](const Tensor& x) { return x * x * x; },
      .slope = [](const Tensor& x, const Tensor& /*y*/) { return 3 * x * stop_gradient(x); },
  };
  std::cout << check_derivatives(cube, tensor({2.0}), {.order = 1}) << '\n';
  std::cout << check_derivatives(cube, tensor({2.0})) << '\n';
}
