#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "circumbinary/model.hpp"

namespace orrery::app::circumbinary {

enum class Method : std::uint8_t { network, rule, simulation };
const char* name_of(Method method);

// The paper's rule holds only where it was tested: far from the Holman-Wiegert line, for the paper's binaries
// and its horizon. A network is trusted only where it was trained. Anything else is integrated.
Method choose_method(const Model& model, const System& system);

struct Predictions {
  std::vector<double> probability;  // That the system is stable. The rule and a simulation give 0 or 1.
  std::vector<Method> method;

  std::vector<bool> stable() const;
  // How many systems each method decided.
  Json count_methods() const;
  std::string describe_methods() const;
};

// The seed and the workspace, which may be null, serve the simulations.
Predictions predict(const Model& model, std::span<const System> systems, std::uint64_t seed,
                    const Workspace* workspace);

}  // namespace orrery::app::circumbinary
