#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

namespace orrery::physics {

// A binary star and a massless planet. G, the total mass and the binary's semi-major axis are 1, so a binary
// period is 2 pi. The planet's elements are osculating, and barycentric.
struct Circumbinary {
  static constexpr double most_e_planet = 0.99;

  double e = 0;   // The binary's eccentricity.
  double mu = 0;  // One star's share of the mass. mu and 1 - mu describe the same binary.
  double a = 0;   // The planet's semi-major axis.
  double e_planet = 0;
  double inclination = 0;  // In degrees from the binary's plane. Above 90 the planet is retrograde.

  // The lighter star's share of the mass.
  double light_mass() const { return std::min(mu, 1 - mu); }
  double pericentre() const { return a * (1 - e_planet); }
  bool is_planar() const { return inclination == 0 || inclination == 180; }
  // As in Holman & Wiegert 1999 and Lam & Kipping 2018.
  bool is_circular_and_prograde() const { return e_planet == 0 && inclination == 0; }
};

// How the planet's first orbit is turned, and where on it the planet is. In radians from +x, where the
// lighter star starts.
struct PlanetPhase {
  double mean_longitude = 0;        // The pericentre's longitude plus the mean anomaly.
  double pericentre_longitude = 0;  // The node's longitude plus the argument of pericentre.
  double node = 0;
};

// Barycentric. The binary lies in the plane of the first two axes.
struct Planet {
  std::array<double, 3> position;
  std::array<double, 3> velocity;
};

Planet starting_planet(const Circumbinary& system, const PlanetPhase& phase);

struct Fault {
  std::string parameter;  // The name of a member of Circumbinary.
  std::string cause;      // A phrase that follows the parameter's name: "is 1.2, but ...".
};

// Why the system is impossible or cannot be integrated, if so.
std::optional<Fault> find_fault(const Circumbinary& system);

}  // namespace orrery::physics
