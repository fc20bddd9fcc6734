#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <orrery/physics/circumbinary.hpp>

// Ensembles of the planar restricted three-body problem, set up as in Lam & Kipping 2018 (arXiv:1801.03955).
//
// The binary starts at pericentre with its lighter star on +x. The planet starts at distance a from the
// barycentre, moving tangentially and prograde at speed a^-1/2. It is lost once its barycentric v^2 r exceeds
// 2. There is no test for collisions or for distance, so a wide bound orbit survives.
namespace orrery::physics {

// Automatic is float32, but for very wide orbits and for horizons over which its rounding would add up.
enum class Precision { automatic, float32, float64 };

// A resolved encounter is followed with short float64 steps. Automatic resolves them wherever they can change
// the outcome: for a planet that starts close in, a light companion, or a short horizon.
enum class Encounters { automatic, resolve, ignore };

struct Integration {
  static constexpr std::int64_t most_periods = 1'000'000'000;
  static constexpr int most_steps = 4096;

  std::int64_t periods = 10'000;  // The horizon, in binary periods.
  int steps = 6;                  // Per binary period, away from the stars. Below 3 the results are biased.
  Precision precision = Precision::automatic;
  Encounters encounters = Encounters::automatic;
};

// Each system is tried from `count` random starting angles. Those of `systems[i]` depend only on the seed and
// on `first_item + i`, so a list gives the same results however it is cut up, on any number of threads.
struct Phases {
  static constexpr int most = 1'000'000;

  int count = 10;
  std::uint64_t seed = 0;
  std::uint64_t first_item = 0;
};

// For each system, how many of its orbits last to the horizon.
std::vector<int> count_survivors(std::span<const Circumbinary> systems, const Phases& phases = {},
                                 const Integration& integration = {});

// For each system, whether they all do. Quicker than counting, since it stops at a system's first loss.
std::vector<bool> all_survive(std::span<const Circumbinary> systems, const Phases& phases = {},
                              const Integration& integration = {});

// Barycentric. The binary lies in the plane of the first two axes.
template <class Real = double, std::size_t dimensions = 2>
struct Planet {
  std::array<Real, dimensions> position;
  std::array<Real, dimensions> velocity;
};

// The planet at the horizon, or nothing if it was lost, for each starting angle (radians from +x).
std::vector<std::optional<Planet<>>> follow_orbits(const Circumbinary& system, std::span<const double> angles,
                                                   const Integration& integration = {});

}  // namespace orrery::physics
