#include "circumbinary/simulation.hpp"

#include <algorithm>
#include <utility>

#include <orrery/core/threads.hpp>

namespace orrery::app::circumbinary {

Sweep Simulation::sweep(const std::string& label, std::int64_t items,
                        std::function<Chunk(std::int64_t, std::int64_t)> chunk) const {
  constexpr double operations_per_period = 2e3;
  const double orbits = static_cast<double>(items) * horizon.phases;
  const Device device =
      context != nullptr && items > 0
          ? context->device_for({orbits * static_cast<double>(horizon.periods) * operations_per_period})
          : Device::cpu;
  // Lanes stand idle while a chunk's slowest orbit ends. But over a long horizon a chunk is long unsaved.
  const auto orbits_per_thread = std::clamp<std::int64_t>(25'600'000 / horizon.periods, 320, 2560);
  const std::int64_t orbits_to_keep_busy = device == Device::cuda ? 2'000'000 : orbits_per_thread * threads();
  const std::int64_t smallest_chunk = std::max<std::int64_t>(1, orbits_to_keep_busy / horizon.phases);
  const auto survivors = [*this, device, smallest_chunk, chunk = std::move(chunk)](std::int64_t first,
                                                                                   std::int64_t count) {
    // Over a short horizon a chunk has very many systems, which need not be in memory together.
    const std::int64_t at_once = 8 * smallest_chunk;
    std::vector<double> counts;
    for (std::int64_t start = first; start < first + count; start += at_once) {
      const auto [systems, periods] = chunk(start, std::min(at_once, first + count - start));
      const physics::Integration integration{.periods = horizon.periods,
                                             .steps = steps,
                                             .precision = precision,
                                             .periods_of_each = periods,
                                             .device = device};
      const physics::Phases phases{horizon.phases, seed, static_cast<std::uint64_t>(start)};
      if (labels_only) {
        for (const bool all : physics::all_survive(systems, phases, integration))
          counts.push_back(all ? phases.count : 0);
      } else {
        for (const int some : physics::count_survivors(systems, phases, integration)) counts.push_back(some);
      }
    }
    return counts;
  };
  return {.label = label, .items = items, .smallest_chunk = smallest_chunk, .compute = survivors};
}

LabelledSystems Simulation::labels(std::span<const double> survivors) const {
  LabelledSystems labelled;
  for (const double count : survivors) {
    labelled.stable.push_back(count == horizon.phases ? 1 : 0);
    if (!labels_only) labelled.fraction.push_back(count / horizon.phases);
  }
  return labelled;
}

LabelledSystems Simulation::run(std::vector<System> systems, const std::string& label,
                                const Workspace* workspace, std::span<const std::int64_t> periods) const {
  const auto chunk = [&](std::int64_t first, std::int64_t count) {
    Chunk some{{systems.begin() + first, systems.begin() + first + count}};
    if (!periods.empty()) some.periods.assign(periods.begin() + first, periods.begin() + first + count);
    return some;
  };
  LabelledSystems labelled = labels(run_sweep(sweep(label, std::ssize(systems), chunk), workspace));
  labelled.systems = std::move(systems);
  return labelled;
}

}  // namespace orrery::app::circumbinary
