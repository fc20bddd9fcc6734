#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <orrery/physics/survival.hpp>

// Chooses the steps and the precision for a system and a horizon. docs/circumbinary.md has the measurements.
namespace orrery::physics {

struct Plan {
  std::int64_t periods = 0;
  bool planar = false;
  // An orbit takes adaptive steps from when it first comes this near to the barycentre. 0 means never.
  double close_radius = 0;
  bool starts_close = false;

  int steps = 0;  // Fixed ones, in a binary period.
  bool in_float64 = false;

  double adaptive_steps = 0;  // In a binary period, far from the stars. At least 6.
  bool adaptive_in_float64 = false;
};

inline Plan make_plan(const Circumbinary& system, std::int64_t periods, const Integration& integration) {
  const double mu = system.light_mass();
  const auto horizon = static_cast<double>(periods);
  Plan plan{.periods = periods, .planar = system.is_planar()};

  // Fixed steps are accurate beyond a margin past the lighter star's reach. Other planets than the paper's
  // pass the stars faster, and need a wider one.
  const double close_radius = (1 - mu) * (1 + system.e) + (system.is_circular_and_prograde() ? 0.6 : 1.0);
  // A prograde planet that has strayed in among the stars is thrown out in a time that scales as mu^-2. Where
  // that is a small part of the horizon, it does not matter how well the encounters are followed.
  const bool is_soon_lost =
      system.is_circular_and_prograde() && system.a >= close_radius && mu * mu * horizon >= 90;
  if (integration.encounters == Encounters::automatic ? !is_soon_lost
                                                      : integration.encounters == Encounters::resolve)
    plan.close_radius = close_radius;
  plan.starts_close = system.pericentre() < plan.close_radius;

  // Fixed steps do not drift, but they add faint false resonances, which a long horizon gives time to act.
  const int enough_steps = periods <= 30'000 ? 6 : periods <= 300'000 ? 8 : 12;
  plan.steps = integration.steps > 0 ? integration.steps : enough_steps;
  // Adaptive steps drift, by the fifth power of their length in each turn of the planet or the binary.
  const double turns = horizon * std::max(1.0, std::pow(system.a, -1.5));
  plan.adaptive_steps =
      std::max(6.0, integration.steps > 0 ? integration.steps : 6 * std::pow(turns / 1e4, 0.2));

  const bool is_automatic = integration.precision == Precision::automatic;
  // Beyond a = 1000 a stage's change of velocity is lost in float32's rounding, whatever was asked for.
  plan.in_float64 =
      system.a > 1000 || (is_automatic ? horizon > 1e5 : integration.precision == Precision::float64);
  // Nor can float32 count more than 2^24 periods.
  plan.adaptive_in_float64 = plan.in_float64 || horizon > 1e7 || (is_automatic && system.a < 1);
  return plan;
}

}  // namespace orrery::physics
