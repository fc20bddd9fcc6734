#include <iostream>

#include <orrery/core.hpp>

using namespace orrery;

int main() {
  const Tensor positions = tensor({{0.0, 0.0}, {3.0, 4.0}, {6.0, 0.0}});
  const Tensor separations = expand_dims(positions, 1) - positions;  // [3, 1, 2] less [3, 2] is [3, 3, 2]
  const Tensor distances = norm(separations, -1);
  std::cout << distances << '\n' << max(distances).item() << '\n';
}
