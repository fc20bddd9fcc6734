#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/philox.hpp>
#include <orrery/physics/survival.hpp>

#include "ensemble.hpp"

namespace orrery::physics {
namespace {

// Sets the starting angles apart from other uses of the same seed and item. The phase is added to it.
constexpr std::uint64_t angle_purpose = std::uint64_t{0xA961E} << 32;

// Bounds the memory in use, at about 50 MB.
constexpr std::size_t orbits_per_block = 1 << 20;

void require_count(const char* name, std::int64_t value, std::int64_t most) {
  if (value < 1 || value > most) throw InputError(fmt::format("{} is {}; give 1 to {}", name, value, most));
}

void require_valid(std::span<const Circumbinary> systems, const Integration& integration) {
  require_count("periods", integration.periods, Integration::most_periods);
  require_count("steps", integration.steps, Integration::most_steps);
  for (std::size_t index = 0; index < systems.size(); ++index)
    if (const auto fault = find_fault(systems[index]))
      throw InputError(fmt::format("system {}: {} {}", index, fault->parameter, fault->cause));
}

// Fixed steps are accurate beyond this distance from the barycentre: a margin past the lighter star's reach.
double close_radius(const Circumbinary& system) { return (1 - system.light_mass()) * (1 + system.e) + 0.6; }

// A planet that has strayed in among the stars is thrown out in a time that scales as mu^-2. Where that is a
// small part of the horizon, it does not matter how well the encounters are followed.
bool resolves_encounters(const Circumbinary& system, const Integration& integration) {
  if (integration.encounters != Encounters::automatic) return integration.encounters == Encounters::resolve;
  const double mu = system.light_mass();
  return system.a < close_radius(system) || mu * mu * static_cast<double>(integration.periods) < 90;
}

bool needs_float64(const Circumbinary& system, const Integration& integration) {
  // On a wider orbit a stage's change of velocity is lost in float32's rounding, whatever was asked for.
  if (system.a > 1000) return true;
  if (integration.precision != Precision::automatic) return integration.precision == Precision::float64;
  return integration.periods > 100'000;
}

Orbit start_orbit(double a, double angle) {
  const double speed = 1 / std::sqrt(a);
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  return {.planet = {{a * cosine, a * sine}, {-speed * sine, speed * cosine}}};
}

// `orbits` holds the same number for each system, in order.
void integrate(std::span<const Circumbinary> systems, std::span<Orbit> orbits, const Integration& integration,
               bool stop_at_first_loss) {
  const std::size_t phases = orbits.size() / systems.size();
  std::vector<Trial> trials(systems.size());
  std::vector<Trial*> in_float32;
  std::vector<Trial*> in_float64;
  for (std::size_t index = 0; index < systems.size(); ++index) {
    const Circumbinary& system = systems[index];
    Trial& trial = trials[index];
    trial.e = system.e;
    trial.mu = system.light_mass();
    trial.close_radius = resolves_encounters(system, integration) ? close_radius(system) : 0;
    trial.orbits = orbits.subspan(index * phases, phases);
    trial.stops_at_first_loss = stop_at_first_loss;
    if (system.a < trial.close_radius) {
      for (Orbit& orbit : trial.orbits) orbit.status = Status::close;
    } else {
      (needs_float64(system, integration) ? in_float64 : in_float32).push_back(&trial);
    }
  }
  take_fixed_steps<float>(in_float32, integration);
  take_fixed_steps<double>(in_float64, integration);
  take_adaptive_steps(trials, integration);
}

// After a stop at the first loss, a count says only whether it is full.
std::vector<int> survivors(std::span<const Circumbinary> systems, const Phases& phases,
                           const Integration& integration, bool stop_at_first_loss) {
  require_count("phases", phases.count, Phases::most);
  require_valid(systems, integration);
  std::vector<int> counts(systems.size());
  const std::size_t block_size = orbits_per_block / phases.count;
  for (std::size_t first = 0; first < systems.size(); first += block_size) {
    const auto block = systems.subspan(first, std::min(block_size, systems.size() - first));
    std::vector<Orbit> orbits(block.size() * phases.count);
    for (std::size_t index = 0; index < orbits.size(); ++index) {
      const std::size_t system = first + index / phases.count;
      const auto bits = philox(phases.seed, phases.first_item + system, angle_purpose + index % phases.count);
      orbits[index] = start_orbit(systems[system].a, 2 * std::numbers::pi * unit_interval(bits[0]));
    }
    integrate(block, orbits, integration, stop_at_first_loss);
    for (std::size_t index = 0; index < orbits.size(); ++index)
      if (orbits[index].status == Status::survived) ++counts[first + index / phases.count];
  }
  return counts;
}

}  // namespace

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

std::vector<std::optional<Planet<>>> follow_orbits(const Circumbinary& system, std::span<const double> angles,
                                                   const Integration& integration) {
  require_valid({&system, 1}, integration);
  std::vector<Orbit> orbits;
  for (const double angle : angles) orbits.push_back(start_orbit(system.a, angle));
  integrate({&system, 1}, orbits, integration, false);
  std::vector<std::optional<Planet<>>> planets;
  planets.reserve(orbits.size());
  for (const Orbit& orbit : orbits)
    planets.push_back(orbit.status == Status::survived ? std::optional(orbit.planet) : std::nullopt);
  return planets;
}

}  // namespace orrery::physics
