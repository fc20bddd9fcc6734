#pragma once

#include "common/workspace.hpp"
#include "gw/coordinates.hpp"
#include "gw/flow/recipe.hpp"
#include "gw/flow/setup.hpp"

namespace orrery::app::gw {

// Green & Gair's stored training set: binaries from the prior, with their polarisations in a reduced basis.
//
// A complex spectrum is held as its real parts and then its imaginary parts, so each complex vector of the
// basis is two real ones.
struct WaveformSet {
  // Stored waveforms are at this many Mpc, merge at the trigger, and are whitened for the first detector.
  static constexpr double distance = 1000;
  // Those of the prior's parameters that are fixed with the waveform.
  static constexpr Index intrinsic = Coordinates::distance;

  // Each has random numbers of its own, or a binary's place would follow from its masses.
  enum Purpose { building, testing, storing, placing };

  static WaveformSet make(const Setup& setup, const Recipe& recipe, std::uint64_t seed,
                          const Workspace& workspace);
  static Json settings_for(const Setup& setup, const Recipe& recipe, std::uint64_t seed);
  static WaveformSet load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  Setup setup;
  Tensor basis;         // [2 bins, 2 vectors]
  Tensor parameters;    // [waveforms, intrinsic], as in the prior's `joint()`
  Tensor coefficients;  // [waveforms, 2, 2 vectors]: of h+ and hx
  Json settings;
  Json mismatch;  // Of fresh signals with their projections on the basis.
};

// Writes a spectrum, whitened for this segment, in that form.
void write_whitened(std::span<const std::complex<double>> spectrum, const Observation& observation,
                    const Segment& segment, std::span<float> row);

}  // namespace orrery::app::gw
