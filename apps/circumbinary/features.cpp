#include "circumbinary/features.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include <orrery/physics/stability_criteria.hpp>

namespace orrery::app::circumbinary {
namespace {

std::array<double, Features::planar_count> planar(const System& system, double offset, Resonance resonance) {
  const double period_ratio = system.a * std::sqrt(system.a);
  const double past_integer = period_ratio - std::floor(period_ratio);
  const double nearness =
      resonance == Resonance::fraction ? past_integer / 2 : 0.5 - std::abs(past_integer - 0.5);
  return {system.light_mass(), offset, system.e, nearness};
}

std::array<double, Features::spatial_count> spatial(const System& system, double offset) {
  const double mu = std::max(system.light_mass(), 1e-12);
  const double tilt = system.inclination * std::numbers::pi / 180;
  const double period_ratio = system.a * std::sqrt(system.a);
  const double resonant_angle = 2 * std::numbers::pi * period_ratio;
  // High resonances leave no mark on survival, and their angle would only let a network learn noise.
  const double resonant_weight = 1 / (1 + std::pow(period_ratio / 15, 2));
  const double light_stars_reach = (1 - mu) * (1 + system.e);
  return {std::log(mu),
          mu,
          system.e,
          std::sqrt(system.e),
          system.e_planet,
          tilt,
          std::cos(2 * tilt),
          std::log1p(offset),
          std::log(system.a),
          std::log(system.pericentre() / light_stars_reach),
          resonant_weight * std::sin(resonant_angle),
          resonant_weight * std::cos(resonant_angle)};
}

}  // namespace

const char* name_of(Resonance resonance) {
  return resonance == Resonance::fraction ? "fraction" : "distance";
}

Resonance resonance_named(std::string_view name) {
  return name == "distance" ? Resonance::distance : Resonance::fraction;
}

double Features::boundary(const System& system) const {
  return is_spatial ? physics::georgakarakos_refitted(system) : holman_wiegert_limit(system);
}

Tensor Features::of(std::span<const System> systems) const {
  const BlankTensor table = blank_tensor({std::ssize(systems), count()}, float32);
  auto next = table.elements<float>().begin();
  const auto append = [&](const auto& row) {
    for (const double feature : row) *next++ = static_cast<float>(feature);
  };
  for (const System& system : systems)
    is_spatial ? append(spatial(system, offset(system))) : append(planar(system, offset(system), resonance));
  return table.tensor;
}

}  // namespace orrery::app::circumbinary
