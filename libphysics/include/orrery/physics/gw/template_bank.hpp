#pragma once

#include <orrery/physics/gw/likelihood.hpp>

namespace orrery::physics::gw {

// Equal-mass templates without spin, each lined up in time with the one before, on a few dozen frequencies.
// It describes data by the best template and what is left over, in a few microseconds, which is fast enough
// to simulate millions of events. Threads may share one.
class TemplateBank {
 public:
  // Evenly spaced in ln f. Each stands for the band around it.
  static constexpr Index nodes = 80;
  // Polynomials in ln f that describe the data.
  static constexpr Index orders = 16;
  // Between neighbours of unit norm. It makes a mismatch of 0.1%.
  static constexpr double distance = 0.045;

  using Row = std::array<double, nodes>;
  template <class Value>
  using ByDetector = std::array<Value, most_detectors>;

  // For this likelihood's waveform and noise, between two chirp masses. Its strain plays no part.
  TemplateBank(const Likelihood& likelihood, double lightest, double heaviest);

  const FrequencyGrid& grid() const { return grid_; }
  Index size() const { return std::ssize(templates_); }
  int detectors() const { return static_cast<int>(root_weights_.size()); }

  // A place is a template's index, or lies between two. Those outside the bank count as its ends.
  double chirp_mass(double place) const;
  double place_of(double chirp_mass) const;
  // From one template to the next, in ln(chirp mass).
  double spacing(double place) const { return templates_[index_of(place)].spacing; }
  // Seconds by which a template is moved to line up. Its merger arrives this long before its peak's time.
  double advance(Index index) const { return templates_[index].advance; }

  // How one detector sees a template.
  struct Band {
    double snr = 0;  // Overhead and face-on, at 1 Mpc.
    double mean_frequency = 0;
    double bandwidth = 0;
  };
  const Band& band(Index index, int detector) const { return templates_[index].views[detector].band; }

  // A wave's form, averaged over its polarisations.
  struct Form {
    Row amplitude;  // Whitened, with unit norm.
    Row turns;      // Of the phase, in radians, from each node to the next.
  };
  // `wave` is on `grid()`.
  Form form_of(const Polarisations& wave) const;
  // Least-squares estimates of how a wave differs from a template: by seconds, and by places along the bank.
  double delay(const Form& form, Index index) const;
  double offset(const Form& form, Index index) const;
  // The template that fits, found from the one of the same chirp mass.
  Index nearest(const Form& form, double chirp_mass) const;

  // Whitened data near the GPS time `origin`. Noise has unit variance in each number.
  struct Excerpt {
    double origin = 0;
    ByDetector<Row> real{}, imag{};

    double norm() const;
  };
  // Without noise. The responses' delays count from the origin.
  Excerpt record(const Polarisations& wave, const ByDetector<Response>& responses, double origin) const;

  struct Peak {
    struct View {
      double snr = 0;
      double time = 0;  // GPS.
      double phase = 0;
      // Of the data over the template, on orthonormal polynomials. The first is the SNR.
      std::array<std::complex<double>, orders> coefficients;
    };
    Index index = 0;
    ByDetector<View> views;
    double snr = 0;  // Of the network.
  };
  // Climbs from this template to the best nearby. The loudest detector's peak must be within 8 ms of the
  // origin.
  Peak climb(const Excerpt& data, Index start) const;
  // The best in real data, for a merger between these GPS times.
  Peak search(const Likelihood& likelihood, double earliest, double latest) const;

 private:
  struct Template {
    struct View {
      Band band;
      double inverse_norm = 0;
      // p[n + 1] = ((x - centres[n]) p[n] - scales[n] p[n - 1]) / scales[n + 1], where x is ln f.
      std::array<double, orders> centres{}, scales{};
    };
    double chirp_mass = 0;
    double spacing = 0;
    double advance = 0;
    Index filled = 0;
    Row real{}, imag{}, modulus{};
    // `delay` and `offset` are linear in a form.
    Row delay_by_turns{}, offset_by_turns{}, offset_by_amplitude{};
    double own_delay = 0, own_offset = 0;
    ByDetector<View> views;
  };
  struct Coincidence {
    ByDetector<double> times{};  // From the origin.
    double power = 0;
  };

  Index index_of(double place) const;
  Template make_template(double chirp_mass, double advance, const Polarisations& wave) const;
  Template::View make_view(const Row& modulus, int detector) const;
  Coincidence slide(const Excerpt& data, Index index) const;
  Peak::View describe(const Excerpt& data, Index index, int detector, double time) const;
  Excerpt excerpt(const Likelihood& likelihood, Index index, const Signal& match, int loudest) const;

  FrequencyGrid grid_;
  std::vector<Index> node_of_bin_;
  std::vector<Row> root_weights_;  // Of each detector: the root of the sum of 4 df / S over each band.
  Row network_root_weights_{};
  std::vector<Template> templates_;

  // For sliding: cos and sin of 2 pi f t by node, at the ticks after the origin.
  Index ticks_ = 0;
  std::vector<double> cosines_, sines_;
  ByDetector<ByDetector<Index>> light_ticks_{};
};

}  // namespace orrery::physics::gw
