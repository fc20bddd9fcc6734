#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/philox.hpp>
#include <orrery/physics/survival.hpp>

#include "ensemble.hpp"

namespace orrery::physics {
namespace {

// These set the starting angles apart from other uses of the same seed and item. The phase is added to each.
constexpr std::uint64_t angle_purpose = std::uint64_t{0xA961E} << 32;
constexpr std::uint64_t node_purpose = std::uint64_t{0xA961F} << 32;

// Bounds the memory in use, at about 70 MB. A GPU waits for the slowest orbit of each block, so it takes
// blocks that need about 2 GB.
std::size_t orbits_per_block(Device device) { return device == Device::cuda ? 1 << 23 : 1 << 20; }

void require_count(const char* name, std::int64_t value, std::int64_t most) {
  if (value < 1 || value > most) throw InputError(fmt::format("{} is {}; give 1 to {}", name, value, most));
}

void require_valid(std::span<const Circumbinary> systems, const Integration& integration) {
  require_count("periods", integration.periods, Integration::most_periods);
  if (integration.steps != 0) require_count("steps", integration.steps, Integration::most_steps);
  const auto& each = integration.periods_of_each;
  if (!each.empty() && each.size() != systems.size())
    throw InputError(
        fmt::format("periods_of_each has {} horizons for {} systems", each.size(), systems.size()));
  for (const std::int64_t periods : each) require_count("periods", periods, Integration::most_periods);
  for (std::size_t index = 0; index < systems.size(); ++index)
    if (const auto fault = find_fault(systems[index]))
      throw InputError(fmt::format("system {}: {} {}", index, fault->parameter, fault->cause));
}

Orbit start_orbit(const Circumbinary& system, const PlanetPhase& phase) {
  const auto [position, velocity] = starting_planet(system, phase);
  return {.body = {{position[0], position[1], position[2]}, {velocity[0], velocity[1], velocity[2]}}};
}

// Follows the systems from `first` on, each of which has `phases` of the `orbits`.
void integrate(std::span<const Circumbinary> systems, std::size_t first, std::span<Orbit> orbits,
               std::size_t phases, const Integration& integration, bool stop_at_first_loss) {
  std::vector<Trial> trials(orbits.size() / phases);
  for (std::size_t index = 0; index < trials.size(); ++index) {
    const Circumbinary& system = systems[first + index];
    const auto& each = integration.periods_of_each;
    Trial& trial = trials[index];
    trial.e = system.e;
    trial.mu = system.light_mass();
    trial.plan = make_plan(system, each.empty() ? integration.periods : each[first + index], integration);
    trial.orbits = orbits.subspan(index * phases, phases);
    trial.stops_at_first_loss = stop_at_first_loss;
    if (trial.plan.starts_close)
      for (Orbit& orbit : trial.orbits) orbit.status = Status::close;
  }
  take_fixed_steps(trials, integration.device);
  take_adaptive_steps(trials, integration.device);
}

// After a stop at the first loss, a count says only whether it is full.
std::vector<int> survivors(std::span<const Circumbinary> systems, const Phases& phases,
                           const Integration& integration, bool stop_at_first_loss) {
  require_count("phases", phases.count, Phases::most);
  require_valid(systems, integration);
  std::vector<int> counts(systems.size());
  const std::size_t block_size = orbits_per_block(integration.device) / phases.count;
  for (std::size_t first = 0; first < systems.size(); first += block_size) {
    std::vector<Orbit> orbits(std::min(block_size, systems.size() - first) * phases.count);
    const auto start = [&](const tbb::blocked_range<std::size_t>& range) {
      for (std::size_t index = range.begin(); index < range.end(); ++index) {
        const std::size_t system = first + index / phases.count;
        orbits[index] =
            start_orbit(systems[system], phases.draw(system, static_cast<int>(index % phases.count)));
      }
    };
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, orbits.size(), 4096), start);
    integrate(systems, first, orbits, phases.count, integration, stop_at_first_loss);
    for (std::size_t index = 0; index < orbits.size(); ++index)
      if (orbits[index].status == Status::survived) ++counts[first + index / phases.count];
  }
  return counts;
}

}  // namespace

PlanetPhase Phases::draw(std::size_t system, int phase) const {
  const auto longitudes = philox(seed, first_item + system, angle_purpose + phase);
  const auto node = philox(seed, first_item + system, node_purpose + phase);
  return {.mean_longitude = full_turn * unit_interval(longitudes[0]),
          .pericentre_longitude = full_turn * unit_interval(longitudes[1]),
          .node = full_turn * unit_interval(node[0])};
}

std::vector<int> count_survivors(std::span<const Circumbinary> systems, const Phases& phases,
                                 const Integration& integration) {
  return survivors(systems, phases, integration, false);
}

std::vector<bool> all_survive(std::span<const Circumbinary> systems, const Phases& phases,
                              const Integration& integration) {
  std::vector<bool> stable;
  for (const int count : survivors(systems, phases, integration, true))
    stable.push_back(count == phases.count);
  return stable;
}

std::vector<std::optional<Planet>> follow_orbits(const Circumbinary& system,
                                                 std::span<const PlanetPhase> phases,
                                                 const Integration& integration) {
  require_valid({&system, 1}, integration);
  if (phases.empty()) return {};
  std::vector<Orbit> orbits;
  for (const PlanetPhase& phase : phases) orbits.push_back(start_orbit(system, phase));
  integrate({&system, 1}, 0, orbits, orbits.size(), integration, false);
  std::vector<std::optional<Planet>> planets(orbits.size());
  for (std::size_t index = 0; index < orbits.size(); ++index) {
    const auto& [position, velocity] = orbits[index].body;
    if (orbits[index].status == Status::survived)
      planets[index] = Planet{std::to_array(position.items), std::to_array(velocity.items)};
  }
  return planets;
}

}  // namespace orrery::physics
