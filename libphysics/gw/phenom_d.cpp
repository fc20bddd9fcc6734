#include <cmath>

#include <fmt/core.h>

#include <orrery/core/error.hpp>

#include "models.hpp"
#include "phenom_carrier.hpp"

namespace orrery::physics::gw {
namespace {

class PhenomD : public Waveform {
 public:
  explicit PhenomD(double reference_frequency) : reference_frequency_(reference_frequency) {}

  std::string_view name() const override { return "IMRPhenomD"; }
  bool precesses() const override { return false; }
  bool has_overall_phase() const override { return true; }

  [[gnu::flatten]] void evaluate(const Parameters& source, const FrequencyGrid& grid,
                                 Polarisations& out) const override {
    if (is_precessing(source))
      throw InputError(
          fmt::format("IMRPhenomD takes only aligned spins, but the tilts are {} and {}; give 0 or pi, or "
                      "use IMRPhenomPv2",
                      source.tilt_1, source.tilt_2));
    const AlignedBinary binary(source.mass_1, source.mass_2, source.a_1 * std::cos(source.tilt_1),
                               source.a_2 * std::cos(source.tilt_2));
    const PhenomCarrier carrier(binary, remnant_ringdown(binary, 0));
    const Reduced<double> mass = reduced((source.mass_1 + source.mass_2) * solar_mass_seconds);

    // Time is zero near the peak, and `phase` is the orbit's at the reference frequency.
    const double slope = carrier.slope_at_peak();
    const Reduced<double> reference = reduced(mass.f * reference_frequency_);
    const double offset = carrier.phase(reference) - slope * reference.f + 2 * source.phase;
    const double scale = PhenomCarrier::scale(binary.eta, mass, source.luminosity_distance);
    const double cos_iota = std::cos(source.theta_jn);

    begin_filling(out, grid, PhenomCarrier::cut_off / mass.f);
    for (Index bin = 0; bin < out.filled; bin += lanes) {
      const Reduced<Pack> at = reduced(grid, bin).times(mass);
      const Pack phase = carrier.phase(at) - slope * at.f - offset;
      const ComplexPack h =
          phasor(-phase) * (carrier.amplitude(at) * load(grid.powers().minus_seven_sixths, bin) * scale);
      put(out, bin, h * Pack((1 + cos_iota * cos_iota) / 2), {h.imag * cos_iota, h.real * -cos_iota}, phase);
    }
    end_filling(out, grid);
  }

 private:
  double reference_frequency_;
};

}  // namespace

std::shared_ptr<const Waveform> make_phenom_d(double reference_frequency) {
  return std::make_shared<PhenomD>(reference_frequency);
}

}  // namespace orrery::physics::gw
