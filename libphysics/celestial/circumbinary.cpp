#include <cmath>
#include <complex>
#include <numbers>

#include <fmt/core.h>

#include <orrery/physics/circumbinary.hpp>

namespace orrery::physics {
namespace {

// The root E of Kepler's equation, E - e sin E = M. Newton's method converges from pi for every M in 0..2 pi.
double eccentric_anomaly(double mean_anomaly, double e) {
  constexpr double turn = 2 * std::numbers::pi;
  const double target = mean_anomaly - turn * std::floor(mean_anomaly / turn);
  double anomaly = std::numbers::pi;
  for (double change = 1; std::abs(change) > 1e-10; anomaly -= change)
    change = (anomaly - e * std::sin(anomaly) - target) / (1 - e * std::cos(anomaly));
  return anomaly;
}

}  // namespace

std::optional<Fault> find_fault(const Circumbinary& system) {
  const auto [e, mu, a, e_planet, inclination] = system;
  if (std::isnan(e) || e < 0 || e >= 1)
    return Fault{"e", fmt::format("is {}, but a binary's eccentricity is at least 0 and below 1", e)};
  if (std::isnan(mu) || mu < 0 || mu > 1)
    return Fault{"mu", fmt::format("is {}, but a star's share of the total mass is from 0 to 1", mu)};
  if (!std::isfinite(a) || a <= 0)
    return Fault{"a", fmt::format("is {}, but a semi-major axis is finite and above 0", a)};
  if (std::isnan(e_planet) || e_planet < 0 || e_planet > Circumbinary::most_e_planet)
    return Fault{"e_planet", fmt::format("is {}, but a planet's eccentricity is from 0 to {}", e_planet,
                                         Circumbinary::most_e_planet)};
  if (std::isnan(inclination) || inclination < 0 || inclination > 180)
    return Fault{"inclination",
                 fmt::format("is {}, but an inclination is from 0 to 180 degrees", inclination)};

  // A planet this deep escapes at once, unless the heavier star starts near enough to the barycentre to hold
  // it. Then the work grows as a^-1.5 without limit.
  constexpr double tightest_orbit = 0.01;
  if (a < 1e-30 || (a < tightest_orbit && system.light_mass() * (1 - e) < 3 * a))
    return Fault{"a", fmt::format("is {}: a planet that circles one star inside {} binary separations takes "
                                  "too many orbits to follow",
                                  a, tightest_orbit)};
  return std::nullopt;
}

Planet starting_planet(const Circumbinary& system, const PlanetPhase& phase) {
  const double e = system.e_planet;
  const double anomaly = eccentric_anomaly(phase.mean_longitude - phase.pericentre_longitude, e);
  const double minor_axis = std::sqrt((1 - e) * (1 + e));
  const double speed = 1 / (std::sqrt(system.a) * (1 - e * std::cos(anomaly)));

  // From the orbit's own plane, with pericentre on its real axis.
  const double tilt = system.inclination * std::numbers::pi / 180;
  const auto in_space = [&](std::complex<double> vector) {
    const std::complex from_node = vector * std::polar(1.0, phase.pericentre_longitude - phase.node);
    const std::complex flat =
        std::complex(from_node.real(), from_node.imag() * std::cos(tilt)) * std::polar(1.0, phase.node);
    return std::array{flat.real(), flat.imag(), system.is_planar() ? 0 : from_node.imag() * std::sin(tilt)};
  };
  return {in_space(system.a * std::complex(std::cos(anomaly) - e, minor_axis * std::sin(anomaly))),
          in_space(speed * std::complex(-std::sin(anomaly), minor_axis * std::cos(anomaly)))};
}

}  // namespace orrery::physics
