#include <iostream>

#include <orrery/core.hpp>

using namespace orrery;

int main() {
  const auto total_speed = [](const Tensor& energy) { return sum(sqrt(2 * energy)); };
  try {
    const FiniteCheck checking;
    grad(total_speed)(tensor({1.0, 0.0}));
  } catch (const NotFiniteError& error) {
    std::cout << error.what() << '\n';
  }
}
