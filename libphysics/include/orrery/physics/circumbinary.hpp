#pragma once

#include <algorithm>
#include <optional>
#include <string>

namespace orrery::physics {

// A binary star and a massless planet in its plane. G, the total mass and the binary's semi-major axis are 1,
// so a binary period is 2 pi.
struct Circumbinary {
  double e = 0;   // The binary's eccentricity.
  double mu = 0;  // One star's share of the mass. mu and 1 - mu describe the same binary.
  double a = 0;   // The radius of the planet's first, circular, orbit about the barycentre.

  // The lighter star's share of the mass.
  double light_mass() const { return std::min(mu, 1 - mu); }
};

struct Fault {
  std::string parameter;  // "e", "mu" or "a"
  std::string cause;      // A phrase that follows the parameter's name: "is 1.2, but ...".
};

// Why the system is impossible or cannot be integrated, if so.
std::optional<Fault> find_fault(const Circumbinary& system);

}  // namespace orrery::physics
