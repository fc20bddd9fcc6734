#pragma once

#include <array>
#include <complex>
#include <memory>
#include <span>
#include <vector>

#include <orrery/physics/gw/observation.hpp>

namespace orrery::physics::gw {

// With <a|b> = 4 df sum conj(a) b / S.
struct Overlap {
  std::complex<double> data;  // <d|h>
  double self = 0;            // <h|h>

  double log_likelihood_ratio() const { return data.real() - self / 2; }
};

// A source, and the GPS time at which its wave reaches each detector of an observation.
struct Signal {
  Parameters source;
  std::array<double, most_detectors> arrivals{};
};

// (plus h+ + cross hx) exp(-2 pi i f time) on the grid, where `time` is the response's delay.
std::vector<std::complex<double>> project(const Polarisations& wave, const FrequencyGrid& grid,
                                          const Response& response);

// The likelihood of a signal in stationary Gaussian noise, over that of noise alone. It is a weighted sum
// over frequencies: every bin of the data, or the few nodes of a `heterodyned` copy. Threads may share one.
class Likelihood {
 public:
  Likelihood(Observation observation, std::shared_ptr<const Waveform> waveform);

  // A copy that needs the waveform only at some dozens of nodes. Once the phase of typical[0] is divided out,
  // nearby signals are smooth, and are interpolated by cubics. The nodes go where they bring the `typical`
  // signals within about `tolerance` of their norms; ln L is then off by about the tolerance times the SNR.
  // There are nodes at the bins of the frequencies in `keep`.
  Likelihood heterodyned(std::span<const Signal> typical, double tolerance,
                         std::span<const double> keep = {}) const;

  const Observation& observation() const { return *observation_; }
  const Waveform& waveform() const { return *waveform_; }
  const FrequencyGrid& grid() const { return grid_; }

  double log_likelihood_ratio(const Parameters& source) const {
    return overlap(source).log_likelihood_ratio();
  }

  // Summed over the detectors.
  Overlap overlap(const Parameters& source) const;
  // The same where `wave` holds the source's polarisations on `grid()`.
  Overlap overlap(const Parameters& source, const Polarisations& wave) const;
  // In one detector. The delay counts from the start of its segment.
  Overlap overlap(int detector, const Response& response, const Polarisations& wave) const;

  WaveFrame frame(const Parameters& source) const;
  // With the delay counted from the start of the detector's segment.
  Response response(int detector, const Parameters& source, const WaveFrame& frame) const;
  Signal signal(const Parameters& source) const;
  // What the detector would record, on the observation's own grid.
  std::vector<std::complex<double>> strain(int detector, const Parameters& source) const;

  // <d|h> = sum (real + i imag) h, and <h|h> = sum self |h|^2. They are padded with zeros.
  struct Weights {
    std::vector<double> real, imag, self;
  };

 private:
  std::shared_ptr<const Observation> observation_;
  std::shared_ptr<const Waveform> waveform_;
  double sidereal_time_;  // At the trigger.
  FrequencyGrid grid_;
  std::vector<Weights> weights_;
};

}  // namespace orrery::physics::gw
