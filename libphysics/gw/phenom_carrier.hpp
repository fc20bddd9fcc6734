#pragma once

#include <array>
#include <cmath>

#include <orrery/physics/gw/waveform.hpp>

#include "phenom_fits.hpp"
#include "simd.hpp"

namespace orrery::physics::gw {

// A number and its powers: a frequency, the total mass in seconds, or their product, the reduced frequency
// that is written f below.
template <class Real>
struct Reduced {
  Real f, cube_root, inverse_cube_root, log, three_quarters;

  Reduced times(const Reduced<double>& other) const {
    return {f * other.f, cube_root * other.cube_root, inverse_cube_root * other.inverse_cube_root,
            log + other.log, three_quarters * other.three_quarters};
  }
};

inline Reduced<double> reduced(double f) {
  const double root = std::cbrt(f);
  return {f, root, 1 / root, std::log(f), std::sqrt(f * std::sqrt(f))};
}

inline Reduced<Pack> reduced(const FrequencyGrid& grid, Index bin) {
  const FrequencyGrid::Powers& powers = grid.powers();
  return {load(powers.f, bin), load(powers.cube_root, bin), load(powers.inverse_cube_root, bin),
          load(powers.log, bin), load(powers.three_quarters, bin)};
}

// IMRPhenomD's l = m = 2 mode (Khan et al. 2016, arXiv:1508.07253), which IMRPhenomPv2 twists. Amplitude and
// phase each have three pieces: inspiral, intermediate, and merger with ringdown.
class PhenomCarrier {
 public:
  static constexpr double cut_off = 0.2;

  PhenomCarrier(const AlignedBinary& binary, const Ringdown& ringdown);

  // What multiplies amplitude(f) (frequency in Hz)^(-7/6) to give h+ of a face-on binary, in 1/Hz.
  static double scale(double eta, const Reduced<double>& mass, double megaparsecs);

  Pack amplitude(const Reduced<Pack>& at) const {
    return piecewise(
        at.f, amplitude_join, peak_, [&] { return polynomial(inspiral_amplitude_, at.cube_root); },
        [&] { return intermediate_amplitude(at.f); }, [&] { return merger_amplitude(at.f); });
  }

  template <class Real>
  Real phase(const Reduced<Real>& at) const {
    return piecewise(
        at.f, phase_join, ringdown_.frequency / 2, [&] { return inspiral_phase(at); },
        [&] { return intermediate_phase(at); }, [&] { return merger_phase(at.f, at.three_quarters); });
  }

  template <class Real>
  Real merger_phase(Real f, Real three_quarters) const {
    using std::atan;
    const Real curve =
        fits_.alpha_1 * f - fits_.alpha_2 / f + 4.0 / 3 * fits_.alpha_3 * three_quarters +
        fits_.alpha_4 * atan((f - fits_.alpha_5 * ringdown_.frequency) * (1 / ringdown_.damping));
    return curve * inverse_eta_ + polynomial(merger_line_, f);
  }

  // The slope of that piece without the line that joins it on, at the peak of the amplitude.
  double slope_at_peak() const { return merger_slope(peak_); }

 private:
  static constexpr double amplitude_join = 0.014;
  static constexpr double phase_join = 0.018;

  static double piecewise(double f, double first, double second, auto low, auto middle, auto high) {
    if (f < first) return low();
    return f < second ? middle() : high();
  }

  // Most vectors lie within one piece.
  static Pack piecewise(Pack f, double first, double second, auto low, auto middle, auto high) {
    const auto is_low = f < Pack(first);
    if (xsimd::all(is_low)) return low();
    const auto is_high = f >= Pack(second);
    Pack value = xsimd::all(is_high) ? Pack(0.0) : middle();
    if (xsimd::any(is_high)) value = xsimd::select(is_high, high(), value);
    return xsimd::any(is_low) ? xsimd::select(is_low, low(), value) : value;
  }

  template <class Real>
  Real inspiral_phase(const Reduced<Real>& at) const {
    return polynomial(falling_phase_, at.inverse_cube_root) + polynomial(rising_phase_, at.cube_root) +
           polynomial(log_phase_, at.cube_root) * at.log;
  }

  template <class Real>
  Real intermediate_phase(const Reduced<Real>& at) const {
    const Real inverse = at.inverse_cube_root * at.inverse_cube_root * at.inverse_cube_root;
    const Real curve = fits_.beta_2 * at.log - fits_.beta_3 / 3 * inverse * inverse * inverse;
    return curve * inverse_eta_ + polynomial(intermediate_line_, at.f);
  }

  Pack intermediate_amplitude(Pack f) const {
    return polynomial(quartic_, (f - amplitude_join) * inverse_span_);
  }

  template <class Real>
  Real merger_amplitude(Real f) const {
    using std::exp;
    const double width = fits_.gamma_3 * ringdown_.damping;
    const Real offset = f - ringdown_.frequency;
    return exp(offset * (-fits_.gamma_2 / width)) * (fits_.gamma_1 * width) /
           (offset * offset + width * width);
  }

  double merger_slope(double f) const;
  void set_inspiral_amplitude(const AlignedBinary& binary);
  void set_inspiral_phase(const AlignedBinary& binary);
  void join_amplitudes();
  void join_phases();

  PhenomFits fits_;
  Ringdown ringdown_;
  double inverse_eta_;
  double peak_ = 0;
  double inverse_span_ = 0;
  // The terms of polynomials, from the constant up.
  std::array<double, 10> inspiral_amplitude_{};
  std::array<double, 5> quartic_{};
  std::array<double, 6> falling_phase_{};
  std::array<double, 7> rising_phase_{};
  std::array<double, 2> log_phase_{};
  std::array<double, 2> intermediate_line_{};
  std::array<double, 2> merger_line_{};
};

}  // namespace orrery::physics::gw
