#pragma once

#include <orrery/physics/gw/parameters.hpp>

namespace orrery::physics::gw {

// Seconds between the times at which a template is tried. They lie at odd multiples of half of it.
inline constexpr double tick = 1.25e-3;
inline constexpr int most_ticks = 32;  // On each side.

inline Parameters template_source(double chirp_mass) {
  Parameters source;
  set_masses(source, chirp_mass, 1);
  return source;
}

}  // namespace orrery::physics::gw
