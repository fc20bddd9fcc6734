#include <algorithm>
#include <cmath>
#include <iostream>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>

using namespace orrery;

// The Bessel function J_n from the C library. 2 J_n' = J_(n-1) - J_(n+1).
Tensor bessel_j(int n, const Tensor& input) {
  const Kernel kernel{
      .name = "bessel_j",
      .run =
          [n](std::span<const HostArray> inputs, const HostArray& result) {
            std::ranges::transform(inputs[0].elements<double>(), result.elements<double>().begin(),
                                   [n](double x) { return jn(n, x); });
          },
  };
  const Elementwise op{
      .name = "bessel_j",
      .value = [=](const Tensor& x) { return kernel({astype(x, float64)}, x.shape(), float64); },
      .slope = [n](const Tensor& x,
                   const Tensor& /*y*/) { return (bessel_j(n - 1, x) - bessel_j(n + 1, x)) / 2; },
  };
  return op(input);
}

int main() {
  const auto j0 = [](const Tensor& x) { return bessel_j(0, x); };
  std::cout << grad(grad(j0))(scalar(0.0)) << '\n';
  std::cout << check_derivatives(j0, tensor({0.5, 2.0, 7.0})) << '\n';
}
