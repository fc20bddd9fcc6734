#include "gw/flow/peak_context.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace orrery::app::gw {
namespace {

using std::numbers::pi;

class Context {
 public:
  Context(const Chart& chart, const Peak& peak)
      : bank_(chart.bank()), observation_(chart.observation()), peak_(peak) {
    numbers_.reserve(128);
    add_template();
    add_time_limits(chart.prior()["geocent_time"]);
    add_residuals();
    for (int first = 0; first < bank_.detectors(); ++first) {
      for (int second = first + 1; second < bank_.detectors(); ++second) add_pair(first, second);
      if (bank_.detectors() > 1) add({std::log(snr(first) / 10), 4 * share(first) * share(first) - 2});
    }
  }

  std::vector<float> numbers() && { return std::move(numbers_); }

 private:
  void add(std::initializer_list<double> values) {
    numbers_.insert(numbers_.end(), values.begin(), values.end());
  }

  // Noise of unit variance would be lost among the large residuals of loud signals, so those are tamed.
  void add_residual(std::complex<double> value) {
    for (const double part : {value.real(), value.imag()}) {
      const double scaled = part * damping_;
      add({scaled / std::sqrt(std::sqrt(1 + scaled * scaled / 4))});
    }
  }

  double snr(int detector) const { return peak_.views[detector].snr; }
  double share(int detector) const { return snr(detector) / peak_.snr; }
  // In Gpc, if the source were overhead and face-on.
  double distance(int detector) const {
    return bank_.band(peak_.index, detector).snr / (1000 * snr(detector));
  }

  void add_template() {
    const auto place = static_cast<double>(peak_.index);
    double reach = 0;
    double frequency = 0;
    for (int detector = 0; detector < bank_.detectors(); ++detector) {
      reach += std::pow(bank_.band(peak_.index, detector).snr, 2);
      frequency += share(detector) * share(detector) * bank_.band(peak_.index, detector).mean_frequency;
    }
    add({2 * std::log(bank_.chirp_mass(place) / 35), std::log(bank_.spacing(place)) + 5,
         2 * std::log(peak_.snr / 18), 40 / (peak_.snr + 5) - 2,
         2 * std::log(std::sqrt(reach) / (1500 * peak_.snr)), 4 * std::log(frequency / 100)});
  }

  // The prior limits the time at the Earth's centre, so near its ends it rules out part of the sky.
  void add_time_limits(const inference::Distribution& times) {
    constexpr double earth_radius = 0.0213;  // In light seconds.
    double elapsed = -bank_.advance(peak_.index);
    for (int detector = 0; detector < bank_.detectors(); ++detector)
      elapsed += share(detector) * share(detector) * (peak_.views[detector].time - times.minimum());
    for (const double room : {elapsed, times.width() - elapsed})
      add({std::clamp(2 - room / earth_radius, 0.0, 4.0)});
  }

  // What the detectors have in common, and the first orders of how each differs from that.
  void add_residuals() {
    constexpr Index differing_orders = 4;
    for (Index order = 1; order < TemplateBank::orders; ++order) {
      std::complex<double> common;
      for (int detector = 0; detector < bank_.detectors(); ++detector)
        common += share(detector) * peak_.views[detector].coefficients[order];
      add_residual(common);
      for (int detector = 1; detector < bank_.detectors() && order <= differing_orders; ++detector)
        add_residual((peak_.views[detector].coefficients[order] - share(detector) * common) /
                     std::sqrt(std::max(1 - share(detector) * share(detector), 1e-6)));
    }
  }

  // H1 and L1 are turned against each other, so their phases mostly differ by pi.
  void add_pair(int first, int second) {
    const auto [cosine, error] = triangulate(bank_, observation_, peak_, first, second);
    const double phase = std::remainder(peak_.views[first].phase - peak_.views[second].phase - pi, 2 * pi);
    const double balance = 2 * share(first) * share(second);
    const std::complex<double> turn = std::polar(1.0, phase);
    add({2 * std::log(distance(first) / distance(second)), phase, turn.real(), turn.imag(),
         balance * turn.real(), balance * turn.imag(), 2 * cosine, std::cos(pi * cosine),
         std::sin(pi * cosine), 2 * std::log(error / 0.06)});
  }

  const TemplateBank& bank_;
  const Observation& observation_;
  const Peak& peak_;
  double damping_ = 1 / std::sqrt(1 + std::pow(peak_.snr / 15, 2));
  std::vector<float> numbers_;
};

}  // namespace

std::vector<float> peak_context(const Chart& chart, const Peak& peak) {
  return Context(chart, peak).numbers();
}

}  // namespace orrery::app::gw
