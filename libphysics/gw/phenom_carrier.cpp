#include "phenom_carrier.hpp"

#include <numbers>
#include <utility>

#include "geometry.hpp"

namespace orrery::physics::gw {
namespace {

using std::numbers::pi;

// The post-Newtonian series are in v = (pi f)^(1/3).
const double cube_root_of_pi = std::cbrt(pi);

// x times the derivative of a polynomial.
template <std::size_t count>
double log_derivative(std::array<double, count> terms, double x) {
  for (std::size_t power = 0; power < count; ++power) terms[power] *= static_cast<double>(power);
  return polynomial(terms, x);
}

auto masses_and_spins(const AlignedBinary& binary) {
  return std::array{std::pair(binary.mass_1, binary.chi_1), std::pair(binary.mass_2, binary.chi_2)};
}

}  // namespace

PhenomCarrier::PhenomCarrier(const AlignedBinary& binary, const Ringdown& ringdown)
    : fits_(phenom_fits(binary)), ringdown_(ringdown), inverse_eta_(1 / binary.eta) {
  set_inspiral_amplitude(binary);
  set_inspiral_phase(binary);
  join_amplitudes();
  join_phases();
}

double PhenomCarrier::scale(double eta, const Reduced<double>& mass, double megaparsecs) {
  return std::sqrt(5 * eta / 24 * mass.f * square(mass.cube_root)) / square(cube_root_of_pi) /
         (megaparsecs * megaparsec / speed_of_light);
}

// The paper's appendix B, over the leading order.
void PhenomCarrier::set_inspiral_amplitude(const AlignedBinary& binary) {
  const double eta = binary.eta;
  const double both = binary.chi_1 * binary.chi_2;
  std::array<double, 7> series{1, 0, (1804 * eta - 969) / 672};
  series[4] = -27312085 - 24 * eta * (1975055 + 994896 * both) + 35371056 * eta * eta;
  series[5] = 42840 * pi * (4 * eta - 1);
  series[6] = -7 * 177520268561.0 + 12 * eta * (545384828789 + 176491177632 * both - 21384760320 * pi * pi) -
              336 * eta * eta * (3248849057 + 3339284256 * both) + 324322727232 * eta * eta * eta;
  for (const auto& [m, chi] : masses_and_spins(binary)) {
    const double excess = 2 * m - 1;
    series[3] += chi * (162 * m - 44 * eta) / 48;
    series[4] += chi * chi * (24 * 857304 * eta - 2 * 10287648 * m);
    series[5] += chi * (2 * 285197 * m - 4 * eta * (91902 + 1579 * excess) - 35632 * eta * eta);
    series[6] += chi * pi * (14 * 11087290368 * m - 12 * 5841690624 * eta) +
                 chi * chi *
                     (14 * 107414046432 * m - 12 * 77616 * eta * (2610335 + 995766 * excess) +
                      336 * 2943675504 * eta * eta);
  }
  series[4] /= 8128512;
  series[5] /= 32256;
  series[6] /= 60085960704;

  double power = 1;
  for (std::size_t order = 0; order < series.size(); ++order, power *= cube_root_of_pi)
    inspiral_amplitude_[order] = series[order] * power;
  inspiral_amplitude_[7] = fits_.rho_1;
  inspiral_amplitude_[8] = fits_.rho_2;
  inspiral_amplitude_[9] = fits_.rho_3;
}

// TaylorF2 to 3.5PN, without the 3PN spin-spin term, which the fits predate.
void PhenomCarrier::set_inspiral_phase(const AlignedBinary& binary) {
  const double eta = binary.eta;
  constexpr double log_3pn = -6848.0 / 21;
  std::array<double, 8> series{1, 0, 3715.0 / 756 + 55 * eta / 9, -16 * pi};
  series[4] = 15293365.0 / 508032 + eta * (27145.0 / 504 + 3085 * eta / 72) -
              395.0 / 4 * eta * binary.chi_1 * binary.chi_2;
  series[5] = pi * (38645.0 / 756 - 65 * eta / 9);
  series[6] =
      11583231236531.0 / 4694215680 - 640 * pi * pi / 3 +
      log_3pn * (std::numbers::egamma + 2 * std::numbers::ln2) +
      eta * (2255 * pi * pi / 12 - 15737765635.0 / 3048192 + eta * (76055.0 / 1728 - 127825 * eta / 1296));
  series[7] = pi * (77096675.0 / 254016 + eta * (378515.0 / 1512 - 74045 * eta / 756));
  for (const auto& [m, chi] : masses_and_spins(binary)) {
    series[3] += m * chi * (25 + 38 * m / 3);
    series[4] -= 405.0 / 8 * square(m * chi);
    series[5] -= m * chi * (13915.0 / 84 - 10 * eta / 3 + m * (12760.0 / 81 + 170 * eta / 9));
    series[6] += m * chi * pi * (1490.0 / 3 + 260 * m);
    series[7] += m * chi *
                 (-170978035.0 / 48384 + eta * (2876425.0 / 672 + 4735 * eta / 144) +
                  m * (-7189233785.0 / 1524096 + eta * (458555.0 / 3024 - 5345 * eta / 72)));
  }

  // The phase is 3 / (128 eta v^5) times the series, whose terms 5 and 6 gain 3 series[5] ln v and log_3pn ln
  // v.
  const double leading = 3 * inverse_eta_ / 128;
  double power = leading / (pi * square(cube_root_of_pi));
  for (int order = 0; order < 8; ++order, power *= cube_root_of_pi)
    (order < 5 ? falling_phase_[5 - order] : rising_phase_[order - 5]) = series[order] * power;
  log_phase_ = {leading * series[5], leading * cube_root_of_pi * log_3pn / 3};
  rising_phase_[0] += log_phase_[0] * std::log(pi) - pi / 4;
  rising_phase_[1] += log_phase_[1] * std::log(pi);
  rising_phase_[3] = fits_.sigma_1 * inverse_eta_;
  rising_phase_[4] = 0.75 * fits_.sigma_2 * inverse_eta_;
  rising_phase_[5] = 0.6 * fits_.sigma_3 * inverse_eta_;
  rising_phase_[6] = 0.5 * fits_.sigma_4 * inverse_eta_;
}

// The quartic, in a variable that runs from 0 to 1, meets both neighbours with their slopes and has the
// fitted value halfway.
void PhenomCarrier::join_amplitudes() {
  const double width = fits_.gamma_3 * ringdown_.damping;
  const double offset = width * (std::sqrt(std::fmax(1 - square(fits_.gamma_2), 0)) - 1) / fits_.gamma_2;
  peak_ = std::abs(ringdown_.frequency + offset);
  const double span = peak_ - amplitude_join;
  inverse_span_ = 1 / span;

  const double root = std::cbrt(amplitude_join);
  const double start = polynomial(inspiral_amplitude_, root);
  const double start_slope = span * log_derivative(inspiral_amplitude_, root) / (3 * amplitude_join);
  const double end = merger_amplitude(peak_);
  const double from_ringdown = peak_ - ringdown_.frequency;
  const double end_slope =
      -span * end * (fits_.gamma_2 / width + 2 * from_ringdown / (square(from_ringdown) + square(width)));

  // Hermite's cubic, plus a multiple of t^2 (1 - t)^2.
  const double bulge = 16 * (fits_.v_2 - (start + end) / 2 - (start_slope - end_slope) / 8);
  quartic_ = {start, start_slope, 3 * (end - start) - 2 * start_slope - end_slope + bulge,
              2 * (start - end) + start_slope + end_slope - 2 * bulge, bulge};
}

double PhenomCarrier::merger_slope(double f) const {
  const double offset = f - fits_.alpha_5 * ringdown_.frequency;
  return inverse_eta_ * (fits_.alpha_1 + fits_.alpha_2 / (f * f) + fits_.alpha_3 / std::sqrt(std::sqrt(f)) +
                         fits_.alpha_4 * ringdown_.damping / (square(ringdown_.damping) + square(offset)));
}

// Each later piece gains the straight line that makes the phase and its slope continuous. The paper's term in
// beta_1 is such a line, so it drops out.
void PhenomCarrier::join_phases() {
  const auto intermediate_slope = [&](double f) {
    return inverse_eta_ * (fits_.beta_2 / f + fits_.beta_3 / square(f * f)) + intermediate_line_[1];
  };
  static const Reduced<double> first = reduced(phase_join);
  const double per_log_root = log_derivative(rising_phase_, first.cube_root) -
                              log_derivative(falling_phase_, first.inverse_cube_root) +
                              log_derivative(log_phase_, first.cube_root) * first.log;
  const double inspiral_slope = (per_log_root / 3 + polynomial(log_phase_, first.cube_root)) / first.f;
  intermediate_line_[1] = inspiral_slope - intermediate_slope(first.f);
  intermediate_line_[0] = inspiral_phase(first) - intermediate_phase(first);

  const Reduced<double> second = reduced(ringdown_.frequency / 2);
  merger_line_[1] = intermediate_slope(second.f) - merger_slope(second.f);
  merger_line_[0] = intermediate_phase(second) - merger_phase(second.f, second.three_quarters);
}

}  // namespace orrery::physics::gw
