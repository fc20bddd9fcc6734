#include <cmath>

#include <fmt/core.h>

#include <orrery/physics/circumbinary.hpp>

namespace orrery::physics {

std::optional<Fault> find_fault(const Circumbinary& system) {
  const auto [e, mu, a] = system;
  if (std::isnan(e) || e < 0 || e >= 1)
    return Fault{"e", fmt::format("is {}, but a binary's eccentricity is at least 0 and below 1", e)};
  if (std::isnan(mu) || mu < 0 || mu > 1)
    return Fault{"mu", fmt::format("is {}, but a star's share of the total mass is from 0 to 1", mu)};
  if (!std::isfinite(a) || a <= 0)
    return Fault{"a", fmt::format("is {}, but a semi-major axis is finite and above 0", a)};

  // A planet this deep escapes at once, unless the heavier star starts near enough to the barycentre to hold
  // it. Then the work grows as a^-1.5 without limit.
  constexpr double tightest_orbit = 0.01;
  if (a < 1e-30 || (a < tightest_orbit && system.light_mass() * (1 - e) < 3 * a))
    return Fault{"a", fmt::format("is {}: a planet that circles one star inside {} binary separations takes "
                                  "too many orbits to follow",
                                  a, tightest_orbit)};
  return std::nullopt;
}

}  // namespace orrery::physics
