#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <orrery/core/tensor.hpp>

#include "circumbinary/systems.hpp"

namespace orrery::app::circumbinary {

// The authors' two measures of nearness to a mean-motion resonance, from the period ratio z = a^1.5.
enum class Resonance : std::uint8_t {
  fraction,  // (z - floor z) / 2, as in the paper.
  distance,  // From z to the nearest integer.
};
const char* name_of(Resonance resonance);
Resonance resonance_named(std::string_view name);

// A network's inputs, before scaling.
struct Features {
  static constexpr Index planar_count = 4;
  static constexpr Index spatial_count = 12;

  // The paper's are (mu, offset, e, resonance). The spatial ones also serve eccentric and inclined planets.
  bool is_spatial = false;
  Resonance resonance = Resonance::fraction;  // Of the paper's.

  Index count() const { return is_spatial ? spatial_count : planar_count; }
  // The line that offsets are measured from. It is one line for all of a network's systems.
  double boundary(const System& system) const;
  double offset(const System& system) const { return system.a / boundary(system) - 1; }
  // A float32 row for each system.
  Tensor of(std::span<const System> systems) const;
};

}  // namespace orrery::app::circumbinary
