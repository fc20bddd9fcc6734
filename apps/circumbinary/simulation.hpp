#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <orrery/physics/survival.hpp>

#include "circumbinary/horizon.hpp"
#include "circumbinary/systems.hpp"
#include "common/command.hpp"
#include "common/sweep.hpp"

namespace orrery::app::circumbinary {

struct Simulation {
  Horizon horizon;
  std::uint64_t seed = 0;
  bool labels_only = false;
  int steps = physics::Integration{}.steps;
  physics::Precision precision = physics::Precision::automatic;
  const Context* context = nullptr;  // It chooses the device. Without it, that is the CPU.

  // Some systems, and each one's horizon in binary periods, unless they all have `horizon.periods`.
  struct Chunk {
    std::vector<System> systems;
    std::vector<std::int64_t> periods;
  };
  // Counts the survivors of `items` systems, which it asks for as it goes.
  Sweep sweep(const std::string& label, std::int64_t items,
              std::function<Chunk(std::int64_t first, std::int64_t count)> chunk) const;
  LabelledSystems labels(std::span<const double> survivors) const;

  // Shows its progress under `label`, and saves it if there is a workspace.
  LabelledSystems run(std::vector<System> systems, const std::string& label, const Workspace* workspace,
                      std::span<const std::int64_t> periods = {}) const;
};

}  // namespace orrery::app::circumbinary
