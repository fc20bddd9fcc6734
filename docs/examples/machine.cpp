#include <cmath>
#include <iostream>

#include <orrery/core.hpp>
#include <orrery/physics/identification/identify.hpp>

using namespace orrery;

int main() {
  // A mass of 2 kg on a spring of 50 N/m, pushed from rest with 10 cos 2t newtons.
  physics::Recording run{.positions = {{}}, .forces = {{}}};
  for (int sample = 0; sample < 800; ++sample) {
    const double t = 0.01 * sample;
    run.times.push_back(t);
    run.positions[0].push_back((std::cos(2 * t) - std::cos(5 * t)) * 10 / 42);
    run.forces[0].push_back(10 * std::cos(2 * t));
  }
  // For a file from `orrery lagrangian fit`, call physics::Machine::load(path) instead.
  const physics::Machine machine = physics::identify({&run, 1}, {}).machine;

  const Tensor q = tensor({{0.1}});
  const Tensor v = tensor({{0.0}});
  std::cout.precision(3);
  std::cout << "mass " << machine.mass_matrix(q).item() << ", holding force "
            << machine.inverse_dynamics(q, v, zeros({1, 1})).item() << ", da/dq "
            << machine.linearise(q, v).state.to_vector()[2] << '\n';
}
