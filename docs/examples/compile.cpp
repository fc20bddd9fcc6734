#include <iostream>

#include <orrery/core.hpp>

using namespace orrery;

int main() {
  const auto potential = [](const Tensor& q) { return -sum(cos(q)); };
  const auto leapfrog = compile([=](Tensor& q, Tensor& p) {
    q += 0.005 * p;
    p -= 0.01 * grad(potential)(q);
    q += 0.005 * p;
  });

  Tensor q = linspace(0, 3, 10'000);
  Tensor p = zeros_like(q);
  const Tensor before = potential(q);
  for (int step = 0; step < 1000; ++step) leapfrog(q, p);
  std::cout << "energy is kept: " << (abs((potential(q) + 0.5 * squared_norm(p)) / before - 1) < 1e-3)
            << '\n';
  std::cerr << leapfrog.describe(q, p);
}
