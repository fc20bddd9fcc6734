#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <orrery/core/tensor.hpp>
#include <orrery/physics/circumbinary.hpp>

// Ensembles of the restricted three-body problem, set up as in Lam & Kipping 2018 (arXiv:1801.03955) and
// widened to eccentric and inclined planets.
//
// The binary starts at pericentre with its lighter star on +x. The planet is lost once its barycentric v^2 r
// exceeds 2. The stars are points, and there is no test for distance, so a wide bound orbit survives.
namespace orrery::physics {

// Automatic is float32, but for very wide or very tight orbits, and for horizons over which its rounding
// would add up.
enum class Precision { automatic, float32, float64 };

// A resolved encounter is followed with short steps. Automatic resolves them wherever they can change the
// outcome, which is everywhere but for circular prograde planets around heavy companions over long horizons.
enum class Encounters { automatic, resolve, ignore };

struct Integration {
  static constexpr std::int64_t most_periods = 1'000'000'000;
  static constexpr int most_steps = 4096;

  std::int64_t periods = 10'000;  // The horizon, in binary periods.
  // Per binary period, away from the stars; steps near them shrink in proportion. Below 3 the results are
  // biased. 0 chooses for each system and horizon.
  int steps = 0;
  Precision precision = Precision::automatic;
  Encounters encounters = Encounters::automatic;
  std::span<const std::int64_t> periods_of_each;  // If not empty, each system's own horizon.
  Device device = Device::cpu;
};

// Each system is tried from `count` uniformly random phases. Those of `systems[i]` depend only on the seed
// and on `first_item + i`, so a list gives the same results however it is cut up, on any number of threads.
struct Phases {
  static constexpr int most = 1'000'000;

  int count = 10;
  std::uint64_t seed = 0;
  std::uint64_t first_item = 0;

  PlanetPhase draw(std::size_t system, int phase) const;
};

// For each system, how many of its orbits last to the horizon.
std::vector<int> count_survivors(std::span<const Circumbinary> systems, const Phases& phases = {},
                                 const Integration& integration = {});

// For each system, whether they all do. Quicker than counting, since it stops at a system's first loss.
std::vector<bool> all_survive(std::span<const Circumbinary> systems, const Phases& phases = {},
                              const Integration& integration = {});

// The planet at the horizon, or nothing if it was lost, for each phase.
std::vector<std::optional<Planet>> follow_orbits(const Circumbinary& system,
                                                 std::span<const PlanetPhase> phases,
                                                 const Integration& integration = {});

}  // namespace orrery::physics
