#pragma once

#include <complex>
#include <memory>
#include <string_view>
#include <vector>

#include <orrery/core/shape.hpp>
#include <orrery/physics/gw/parameters.hpp>

namespace orrery::physics::gw {

// Frequencies in Hz, with the powers of them that every waveform needs.
class FrequencyGrid {
 public:
  // Each array is padded to whole SIMD vectors.
  struct Powers {
    std::vector<double> f, cube_root, inverse_cube_root, log, three_quarters, minus_seven_sixths;
  };

  // Any positive, increasing frequencies.
  explicit FrequencyGrid(std::vector<double> frequencies);
  // The multiples of `step` from `least` to `most`, both included. As in LAL, a waveform on such a grid is
  // zero in the last bin, and from the last bin below its own cut-off.
  static FrequencyGrid uniform(double least, double most, double step);

  Index size() const { return size_; }
  double operator[](Index bin) const { return powers_.f[bin]; }
  double step() const { return step_; }  // 0 unless uniform.
  const Powers& powers() const { return powers_; }

  // The first bin at or above `frequency`, or else the last.
  Index bin_of(double frequency) const;
  // How many bins are filled by a waveform that ends at `cut_off`.
  Index bins_up_to(double cut_off) const;

 private:
  Powers powers_;
  Index size_;
  double step_ = 0;
};

// h+ and hx in 1/Hz, padded like their grid. Reuse one, and evaluating a waveform allocates nothing.
struct Polarisations {
  std::vector<double> plus_real, plus_imag, cross_real, cross_imag;
  // The unwrapped phase of the strongest harmonic, which goes as exp(-i carrier). Past the cut-off it goes on
  // in a straight line.
  std::vector<double> carrier;
  Index filled = 0;  // Later bins are zero.

  std::complex<double> plus(Index bin) const { return {plus_real[bin], plus_imag[bin]}; }
  std::complex<double> cross(Index bin) const { return {cross_real[bin], cross_imag[bin]}; }
};

// A frequency-domain model. All that follows, from the likelihood on, knows a model only through this.
class Waveform {
 public:
  virtual ~Waveform() = default;

  virtual std::string_view name() const = 0;
  virtual void evaluate(const Parameters& source, const FrequencyGrid& grid, Polarisations& out) const = 0;
  // Whether it takes spins with a part in the orbital plane. If not, they are an InputError.
  virtual bool precesses() const = 0;
  // Whether `phase` enters only as a factor exp(2i phase), and so can be marginalised in closed form. A model
  // with higher modes says no, and has its phase sampled.
  virtual bool has_overall_phase() const = 0;
  // Radians by which phi_jl grows from the reference frequency to this one.
  virtual double precession_until(const Parameters& /*source*/, double /*frequency*/) const { return 0; }

  Polarisations operator()(const Parameters& source, const FrequencyGrid& grid) const;
};

// "IMRPhenomD" or "IMRPhenomPv2", in any case.
std::shared_ptr<const Waveform> make_waveform(std::string_view approximant, double reference_frequency = 20);

// When the wave passes from bin `low` to bin `high`, on average: seconds after the waveform's own time zero.
double group_delay(const Polarisations& wave, const FrequencyGrid& grid, Index low, Index high);

}  // namespace orrery::physics::gw
