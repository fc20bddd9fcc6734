#include "remnant.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "geometry.hpp"

namespace orrery::physics::gw {
namespace {

// Chebyshev series, from tests/peers/fit_ringdown.py.
using Series = std::array<double, 13>;
constexpr Series frequency_series{1.0391852446e-01,  -6.1225822632e-02, -2.5562020655e-04, 5.3462533494e-03,
                                  -1.4580345794e-03, 3.7688869075e-05,  2.2709438662e-05,  3.9129767968e-05,
                                  -3.4647857299e-05, 1.8854182595e-05,  -1.0155704427e-05, 3.9810612251e-06,
                                  -7.9052462841e-07};
constexpr Series damping_series{8.4498003725e-03, 7.8770614420e-03,  -1.8457126902e-03, -9.2751314727e-04,
                                5.6650194055e-04, -8.2932382226e-05, -3.3959985715e-05, -7.2820605657e-07,
                                1.1001871292e-05, -4.5536786155e-06, 2.1197975288e-06,  -1.6012666552e-06,
                                7.8145441500e-07};

// Clenshaw's recurrence.
double chebyshev(const Series& series, double x) {
  double next = 0;
  double after = 0;
  for (std::size_t order = series.size() - 1; order > 0; --order) {
    const double current = series[order] + 2 * x * next - after;
    after = next;
    next = current;
  }
  return series[0] + x * next - after;
}

// The two fits are those of Husa et al. 2016 (arXiv:1508.07250), section III.
double final_spin(double eta, double spin) {
  const double spinless =
      3.4641016151377544 + eta * (-4.399247300629289 + eta * (9.397292189321194 - 13.180949901606242 * eta));
  const double first = -0.0850917821418767 - 5.837029316602263 * eta;
  const double second = 0.1014665242971878 - 2.0967746996832157 * eta;
  const double third = -1.3546806617824356 + 4.108962025369336 * eta;
  const double fourth = -0.8676969352555539 + 2.064046835273906 * eta;
  return spin + eta * (spinless + spin * (first + spin * (second + spin * (third + spin * fourth))));
}

double radiated_energy(double eta, double mean_spin) {
  const double spinless =
      eta * (0.055974469826360077 +
             eta * (0.5809510763115132 + eta * (-0.9606726679372312 + 3.352411249771192 * eta)));
  const double above = -0.0030302335878845507 + eta * (-2.0066110851351073 + 7.7050567802399215 * eta);
  const double below = -0.6714403054720589 + eta * (-1.4756929437702908 + 7.304676214885011 * eta);
  return spinless * (1 + above * mean_spin) / (1 + below * mean_spin);
}

}  // namespace

AlignedBinary::AlignedBinary(double mass_a, double mass_b, double spin_a, double spin_b)
    : mass_1(std::max(mass_a, mass_b) / (mass_a + mass_b)),
      mass_2(std::min(mass_a, mass_b) / (mass_a + mass_b)),
      chi_1(mass_a >= mass_b ? spin_a : spin_b),
      chi_2(mass_a >= mass_b ? spin_b : spin_a),
      eta(mass_1 * mass_2) {}

Ringdown kerr_ringdown(double spin) {
  // The fourth root smooths the branch point at the greatest spin.
  const double x = 2 * std::sqrt(std::sqrt((1 - std::clamp(spin, -1.0, 1.0)) / 2)) - 1;
  return {chebyshev(frequency_series, x), chebyshev(damping_series, x)};
}

Ringdown remnant_ringdown(const AlignedBinary& binary, double in_plane_spin) {
  const double spin = square(binary.mass_1) * binary.chi_1 + square(binary.mass_2) * binary.chi_2;
  const double along = final_spin(binary.eta, spin);
  const Ringdown own = kerr_ringdown(std::copysign(std::sqrt(square(along) + square(in_plane_spin)), along));
  const double mass = 1 - radiated_energy(binary.eta, spin / (1 - 2 * binary.eta));
  return {own.frequency / mass, own.damping / mass};
}

}  // namespace orrery::physics::gw
