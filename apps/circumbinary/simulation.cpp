#include "circumbinary/simulation.hpp"

#include <algorithm>

#include <orrery/core/threads.hpp>

#include "common/sweep.hpp"

namespace orrery::app::circumbinary {

void Horizon::declare(Options& options) {
  options.count("--periods", periods, {1, physics::Integration::most_periods},
                "Binary periods that an orbit must last");
  options.count("--phases", phases, {1, physics::Phases::most}, "Random starting angles for each system");
}

LabelledSystems Simulation::run(std::vector<System> systems, const std::string& label,
                                const Workspace* workspace) const {
  const physics::Integration integration{.periods = horizon.periods, .steps = steps, .precision = precision};
  const auto survivors = [&](std::int64_t first, std::int64_t count) {
    const auto chunk = std::span<const System>(systems).subspan(first, count);
    const physics::Phases phases{horizon.phases, seed, static_cast<std::uint64_t>(first)};
    std::vector<double> counts;
    if (labels_only) {
      for (const bool all : physics::all_survive(chunk, phases, integration))
        counts.push_back(all ? phases.count : 0);
    } else {
      for (const int some : physics::count_survivors(chunk, phases, integration)) counts.push_back(some);
    }
    return counts;
  };
  constexpr int orbits_per_thread = 160;
  const std::vector<double> counts =
      run_sweep({.label = label,
                 .items = std::ssize(systems),
                 .smallest_chunk = std::max(1, orbits_per_thread * threads() / horizon.phases),
                 .compute = survivors},
                workspace);

  LabelledSystems labelled{std::move(systems)};
  for (const double count : counts) {
    labelled.stable.push_back(count == horizon.phases ? 1 : 0);
    if (!labels_only) labelled.fraction.push_back(count / horizon.phases);
  }
  return labelled;
}

}  // namespace orrery::app::circumbinary
