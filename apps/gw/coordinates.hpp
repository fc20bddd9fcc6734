#pragma once

#include <array>
#include <cmath>
#include <optional>

#include <orrery/physics/gw/likelihood.hpp>

#include "gw/source_prior.hpp"

namespace orrery::app::gw {

inline double fraction(double x) { return x - std::floor(x); }

// The unit cube in which the sampler works, laid out along what the data measure: chirp mass, effective spin,
// the angle to the detectors' baseline, and the time at which the loud part of the signal arrives. Where the
// prior fixes or narrows a parameter too much for that, its coordinate is simply its quantile. Distance has
// no coordinate, and nor has the phase if it can be marginalised.
class Coordinates {
 public:
  enum Slot {
    first_mass,
    second_mass,
    a_1,
    a_2,
    tilt_1,
    tilt_2,
    phi_12,
    phi_jl,
    theta_jn,
    phase,
    distance,
    ra,
    dec,
    psi,
    time,
    slots
  };
  struct Interval {
    double least, most;

    double share_below(double value) const { return (value - least) / (most - least); }
  };

  // What the signal is like. Any values give the same posterior; good ones give it sooner.
  struct Alignment {
    std::array<int, most_detectors> by_loudness{0, 1, 2};
    std::array<double, 2> band{};  // Its arrival is timed between these frequencies.
  };

  // It keeps references to both.
  Coordinates(const SourcePrior& prior, const Likelihood& likelihood);
  void align(const Alignment& alignment);

  int dimensions() const { return dimensions_; }
  const Alignment& alignment() const { return alignment_; }
  bool marginalises_phase() const { return marginalises_phase_; }
  bool folds_psi() const { return folds_psi_; }
  // Whether the prior of this angle is uniform over one whole turn.
  bool is_circle(Slot slot) const;
  // Whether the coordinate in dec's slot runs along the baseline, from the loudest detector to the next.
  bool uses_baseline() const { return uses_baseline_; }
  bool is_free(int slot) const { return axes_[slot] >= 0; }
  // A slot's coordinate, if it has one.
  std::optional<int> axis(Slot slot) const {
    return is_free(slot) ? std::optional(axes_[slot]) : std::nullopt;
  }
  Interval chirp_masses() const { return chirp_mass_; }
  // Those that the bounds on the two masses leave at this mass ratio.
  Interval chirp_masses(double mass_ratio) const;
  // The prior's density has a logarithmic peak wherever a spin's aligned part is zero. These are their places
  // along the coordinate in tilt_2's slot, given the others; if the spins have no such coordinate, nothing.
  std::optional<std::array<double, 2>> spin_peaks(Point point) const;
  // All but its density.
  inference::Target blank_target() const;

  struct Placed {
    Parameters source;  // At 1 Mpc.
    double density;     // Of the prior, in the cube. If it is zero the source means nothing.
  };

  // Sets what the waveform depends on.
  Placed place_binary(Point point) const;
  // Sets the direction and psi.
  void point_at_sky(Point point, Placed& placed) const;
  // Sets those and the time, given the binary's waveform on a grid that has the alignment's frequencies.
  void place_in_sky(Point point, const Polarisations& wave, const FrequencyGrid& grid, Placed& placed) const;
  // The inverse of `place_binary` and `point_at_sky`. It leaves the time's coordinate alone.
  void locate(const Parameters& source, std::span<double> point) const;
  // The time coordinate of a signal.
  double time_coordinate(const Signal& signal, const Polarisations& wave, const FrequencyGrid& grid) const;

  // A quarter turn of psi only changes the phase, so the cube may hold one quarter. This picks among them.
  void unfold(Parameters& source, RandomStream& random) const;

 private:
  const inference::Distribution& prior_of(int slot) const {
    return prior_.joint().parameters()[slot].distribution;
  }
  double quantile(Point point, int slot) const;
  void bound_masses();
  double place_masses(Point point, Parameters& source) const;
  bool has_broad_spins() const;
  double most_spin_sum(double q) const { return prior_of(a_1).maximum() + q * prior_of(a_2).maximum(); }
  // Given that sum, chi_1 + q chi_2.
  Interval second_spins(double sum, double q) const;
  double place_spins(Point point, Parameters& source) const;
  double place_direction(Point point, Parameters& source) const;
  double band_delay(const Polarisations& wave, const FrequencyGrid& grid) const;

  const SourcePrior& prior_;
  const Likelihood& likelihood_;
  std::array<int, slots> axes_{};  // -1 for none.
  int dimensions_ = 0;
  bool marginalises_phase_, folds_psi_, uses_baseline_;
  double sidereal_time_;
  Interval chirp_mass_{}, mass_ratio_{}, mass_1_{0, HUGE_VAL}, mass_2_{0, HUGE_VAL};
  Alignment alignment_;
  std::array<std::array<double, 3>, 3> sky_axes_{};  // Level, up, and along the baseline.
};

}  // namespace orrery::app::gw
