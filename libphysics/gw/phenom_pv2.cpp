#include <algorithm>
#include <array>

#include "models.hpp"
#include "precession.hpp"

namespace orrery::physics::gw {
namespace {

// LAL sets time zero by the slope at the ringdown frequency of a natural cubic spline through ten values of
// the phase. The true slope would differ by about 10 microseconds.
double slope_at_ringdown(const PhenomCarrier& carrier, double ringdown) {
  constexpr int knots = 10;
  const double first = 0.8 * ringdown;
  const double step = (std::min(1.2 * ringdown, PhenomCarrier::cut_off) - first) / (knots - 1);
  std::array<double, padded(knots)> phase{};
  for (int knot = 0; knot < std::ssize(phase); ++knot) phase[knot] = first + knot * step;
  for (Index knot = 0; knot < knots; knot += lanes) {
    const Pack f = load(phase, knot);
    store(phase, knot, carrier.merger_phase(f, xsimd::sqrt(f * xsimd::sqrt(f))));
  }

  // Second derivatives times step^2 / 6, by elimination of the system (1, 4, 1).
  static constexpr auto inverse_pivot = [] {
    std::array<double, knots> inverse{};
    for (int knot = 1; knot < knots; ++knot) inverse[knot] = 1 / (4 - inverse[knot - 1]);
    return inverse;
  }();
  std::array<double, knots> bend{};
  for (int knot = 1; knot < knots - 1; ++knot)
    bend[knot] = (phase[knot - 1] - 2 * phase[knot] + phase[knot + 1] - bend[knot - 1]) * inverse_pivot[knot];
  for (int knot = knots - 2; knot > 0; --knot) bend[knot] -= inverse_pivot[knot] * bend[knot + 1];

  const double place = (ringdown - first) / step;
  const int knot = std::clamp(static_cast<int>(place), 0, knots - 2);
  const double t = place - knot;
  return (phase[knot + 1] - phase[knot] + (3 * t * t - 1) * bend[knot + 1] -
          (3 * square(1 - t) - 1) * bend[knot]) /
         step;
}

// The sum over m of Wigner's d-matrix times the spin-weighted harmonics, for l = 2, gathered into multiples
// of alpha. Its two results multiply the carrier to give h+ and hx.
class Twist {
 public:
  explicit Twist(const Precession& precession)
      : view_(precession.view()), turn_(precession.polarisation() + precession.polarisation()) {}

  std::array<ComplexPack, 2> operator()(const ComplexPack& alpha, const ComplexPack& beta) const {
    const Pack c = beta.real;
    const Pack s = beta.imag;
    const Pack even = 0.5 + 0.5 * c * c;
    const ComplexPack twice = alpha * alpha;
    const ComplexPack plus =
        ComplexPack{even * twice.real, c * twice.imag} * Pack(0.5 + 0.5 * square(view_.cos)) +
        ComplexPack{c * alpha.real, alpha.imag} * (s * (view_.sin * view_.cos)) +
        ComplexPack{s * s * (0.75 * square(view_.sin))};
    const ComplexPack cross = ComplexPack{even * twice.imag, -c * twice.real} * Pack(view_.cos) +
                              ComplexPack{c * alpha.imag, -alpha.real} * (s * view_.sin);
    return {plus * Pack(turn_.cos) + cross * Pack(turn_.sin),
            cross * Pack(turn_.cos) + plus * Pack(-turn_.sin)};
  }

 private:
  Angle view_;
  Angle turn_;
};

class PhenomPv2 : public Waveform {
 public:
  explicit PhenomPv2(double reference_frequency) : reference_(reduced(reference_frequency)) {}

  std::string_view name() const override { return "IMRPhenomPv2"; }
  bool precesses() const override { return true; }
  bool has_overall_phase() const override { return true; }

  double precession_until(const Parameters& source, double frequency) const override {
    const CartesianSpins spins = cartesian_spins(source, reference_.f);
    const AlignedBinary binary(source.mass_1, source.mass_2, spins.spin_1[2], spins.spin_2[2]);
    const Reduced<double> mass = reduced((source.mass_1 + source.mass_2) * solar_mass_seconds);
    const Reduced<double> reference = reference_.times(mass);
    return Precession(source, spins, binary, reference).turn(reference, reduced(frequency).times(mass));
  }

  [[gnu::flatten]] void evaluate(const Parameters& source, const FrequencyGrid& grid,
                                 Polarisations& out) const override {
    const CartesianSpins spins = cartesian_spins(source, reference_.f);
    const AlignedBinary binary(source.mass_1, source.mass_2, spins.spin_1[2], spins.spin_2[2]);
    const Reduced<double> mass = reduced((source.mass_1 + source.mass_2) * solar_mass_seconds);
    const Precession precession(source, spins, binary, reference_.times(mass));
    const Ringdown ringdown = remnant_ringdown(binary, precession.in_plane_spin());
    const PhenomCarrier carrier(binary, ringdown);
    const Twist twist(precession);
    const double slope = slope_at_ringdown(carrier, ringdown.frequency);
    const double scale = PhenomCarrier::scale(binary.eta, mass, source.luminosity_distance);

    begin_filling(out, grid, PhenomCarrier::cut_off / mass.f);
    for (Index bin = 0; bin < out.filled; bin += lanes) {
      const Reduced<Pack> at = reduced(grid, bin).times(mass);
      const Pack alpha = precession.alpha(at);
      const Pack phase = carrier.phase(at) - slope * at.f + 2.0 * precession.epsilon(at);
      const ComplexPack h =
          phasor(-phase) * (carrier.amplitude(at) * load(grid.powers().minus_seven_sixths, bin) * scale);
      const auto [plus, cross] = twist(phasor(alpha), precession.beta(at));
      put(out, bin, h * plus, h * cross, phase - 2.0 * alpha);
    }
    end_filling(out, grid);
  }

 private:
  Reduced<double> reference_;
};

}  // namespace

std::shared_ptr<const Waveform> make_phenom_pv2(double reference_frequency) {
  return std::make_shared<PhenomPv2>(reference_frequency);
}

}  // namespace orrery::physics::gw
