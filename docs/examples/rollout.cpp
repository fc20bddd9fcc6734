#include <iostream>

#include <orrery/core.hpp>
#include <orrery/physics/integrators.hpp>
#include <orrery/physics/systems.hpp>

using namespace orrery;

int main() {
  // Where a pendulum released at 0.01 rad is after half a second, as a function of its length.
  const auto angle = [](const Tensor& length) {
    const physics::Chain<Tensor> pendulum{.links = {{scalar(1.0), length}}, .g = scalar(9.81)};
    const auto slope = physics::first_order(
        [&](double, const Tensor& q, const Tensor& v) { return pendulum.accelerations(q, v); });
    const physics::Phase<Tensor> start{tensor({{0.01}}), tensor({{0.0}})};
    return sum(integrate(physics::Rk4{}, slope, start, {.step = 0.01, .count = 50}).q);
  };
  std::cout.precision(3);
  std::cout << grad(angle)(scalar(1.0)).item() << '\n';
}
