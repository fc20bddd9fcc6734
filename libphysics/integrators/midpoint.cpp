#include <fmt/core.h>

#include <orrery/physics/integrators/midpoint.hpp>

namespace orrery::physics {

void Iteration::throw_unconverged(double time) const {
  throw Error(
      fmt::format("implicit midpoint: the step at |t| = {:.6g} did not converge to {} in {} iterations; use "
                  "a smaller step",
                  time, tolerance, most));
}

}  // namespace orrery::physics
