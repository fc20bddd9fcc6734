#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <orrery/physics/survival.hpp>

#include "circumbinary/systems.hpp"
#include "common/json.hpp"
#include "common/options.hpp"
#include "common/workspace.hpp"

namespace orrery::app::circumbinary {

// What "stable" means: every one of `phases` orbits lasts `periods` binary periods. The defaults are the
// paper's.
struct Horizon {
  std::int64_t periods = physics::Integration{}.periods;
  int phases = physics::Phases{}.count;

  void declare(Options& options);
  Json to_json() const { return {{"periods", periods}, {"phases", phases}}; }
  bool operator==(const Horizon&) const = default;
};

struct Simulation {
  Horizon horizon;
  std::uint64_t seed = 0;
  bool labels_only = false;
  int steps = physics::Integration{}.steps;
  physics::Precision precision = physics::Precision::automatic;

  // Shows its progress under `label`, and saves it if there is a workspace.
  LabelledSystems run(std::vector<System> systems, const std::string& label,
                      const Workspace* workspace) const;
};

}  // namespace orrery::app::circumbinary
