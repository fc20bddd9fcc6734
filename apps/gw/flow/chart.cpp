#include "gw/flow/chart.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/special_functions/erf.hpp>

#include <orrery/core/error.hpp>

namespace orrery::app::gw {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;
using Cube = std::array<double, Coordinates::slots>;

// The bank reaches past the prior, since a spinning binary looks like a lighter or a heavier one.
constexpr double lighter = 0.75;
constexpr double heavier = 1.7;

double probit(double share) {
  const auto in_double = boost::math::policies::make_policy(boost::math::policies::promote_double<false>());
  return -sqrt2 * boost::math::erfc_inv(2 * std::clamp(share, 1e-9, 1 - 1e-9), in_double);
}

// Maps 0 to 1 onto itself, stretching it around two points by as much as flattens a logarithmic peak at each.
// A flow cannot fit such peaks, and would lose 6% of its efficiency to them.
class Flattening {
 public:
  explicit Flattening(std::array<double, 2> peaks)
      : first_(peaks[0]), second_(stretch(peaks[1] - first_)), low_(twice(0)), high_(twice(1)) {}

  double locate(double value) const { return (twice(value) - low_) / (high_ - low_); }

  // Multiplies the density by the Jacobian.
  double place(double share, double& density) const {
    const auto shrink = [&](double x) {
      const double root = std::cbrt(std::abs(x));
      density *= 4 * root / 3;
      return x * root;
    };
    density *= high_ - low_;
    return first_ + shrink(second_ + shrink(std::lerp(low_, high_, share)));
  }

 private:
  // To the power 3/4.
  static double stretch(double x) {
    return std::copysign(std::sqrt(std::abs(x) * std::sqrt(std::abs(x))), x);
  }
  double twice(double value) const { return stretch(stretch(value - first_) - second_); }

  double first_, second_, low_, high_;
};

// How sharply a detector's peak is timed: the inverse of the error, in seconds.
double sharpness(const TemplateBank& bank, const Peak& peak, int detector) {
  return 2 * pi * bank.band(peak.index, detector).bandwidth * peak.views[detector].snr;
}

}  // namespace

// Maps an interval onto 0 to 1 by the distribution function of Student's t with two degrees of freedom, cut
// off at the interval's ends. Its heavy tails keep the weights in check where the centre is poorly placed.
struct Chart::Focus {
  Focus(double centre, double error, Coordinates::Interval range)
      : centre(centre), scale(2.5 * error), low(spread(range.least)), high(spread(range.most)) {}

  double locate(double value) const { return (spread(value) - low) / (high - low); }

  // Multiplies the density by the Jacobian.
  double place(double share, double& density) const {
    const double spread = std::lerp(low, high, share);
    const double room = std::sqrt(1 - spread * spread);
    density *= std::max(high - low, 0.0) * sqrt2 * scale / (room * room * room);
    return centre + sqrt2 * scale * spread / room;
  }

  // From -1 to 1.
  double spread(double value) const {
    const double z = (value - centre) / scale;
    return z / std::sqrt(2 + z * z);
  }

  double centre, scale, low, high;
};

Triangulation triangulate(const TemplateBank& bank, const Observation& observation, const Peak& peak,
                          int first, int second) {
  const double light_time =
      observation.segments[first].detector->light_time(*observation.segments[second].detector);
  const double error =
      std::sqrt(std::pow(sharpness(bank, peak, first), -2) + std::pow(sharpness(bank, peak, second), -2)) /
      light_time;
  // No error is wider than the sky.
  return {(peak.views[first].time - peak.views[second].time) / light_time,
          error / std::sqrt(1 + 4 * error * error)};
}

Chart::Chart(const Likelihood& likelihood, const SourcePrior& prior)
    : likelihood_(likelihood),
      prior_(prior),
      cube_(prior, likelihood),
      bank_(likelihood, lighter * cube_.chirp_masses().least, heavier * cube_.chirp_masses().most),
      spin_axis_(cube_.axis(Coordinates::tilt_2).value_or(0)),
      time_axis_(cube_.axis(Coordinates::time)) {
  cube_.align({});
  if (cube_.is_free(Coordinates::second_mass)) mass_axis_ = cube_.axis(Coordinates::first_mass);
  if (cube_.is_circle(Coordinates::phi_jl)) precession_axis_ = cube_.axis(Coordinates::phi_jl);
  if (cube_.uses_baseline()) baseline_axis_ = cube_.axis(Coordinates::dec);
  for (int axis = 0; axis < cube_.dimensions(); ++axis) {
    const bool is_integrated = cube_.folds_psi() && axis == cube_.axis(Coordinates::psi);
    if (!is_integrated && axis != cube_.axis(Coordinates::phi_12)) axes_.push_back(axis);
  }
  if (axes_.empty()) throw InputError("the prior fixes all that a flow would learn; use `orrery gw sample`");
}

TemplateBank::Form Chart::form_of(const Parameters& source) const {
  thread_local Polarisations wave;
  likelihood_.waveform().evaluate(source, bank_.grid(), wave);
  return bank_.form_of(wave);
}

double Chart::precession(const Parameters& source, const Peak& peak) const {
  const TemplateBank::Band& band = bank_.band(peak.index, 0);
  // Precession slows as the frequency rises, so its mean phase is that of a lower frequency than the mean.
  const double frequency = band.mean_frequency / (1 + std::pow(band.bandwidth / band.mean_frequency, 2));
  return likelihood_.waveform().precession_until(source, frequency) / (2 * pi);
}

// The chirp mass at which this binary looks most like the template: one step of Newton's method from the
// template's own. `turns` is the chart's share for phi_jl.
Chart::Focus Chart::mass_focus(Parameters source, double turns, const Peak& peak) const {
  const double ratio = mass_ratio(source);
  const auto start = static_cast<double>(peak.index);
  set_masses(source, bank_.chirp_mass(start), ratio);
  if (precession_axis_)
    source.phi_jl = prior_["phi_jl"].minimum() + 2 * pi * (turns - precession(source, peak));
  const double place = start - bank_.offset(form_of(source), peak.index);
  const auto [least, most] = cube_.chirp_masses();
  const double span = std::log(most / least);
  const auto coordinate = [&, least = least](double mass) { return std::log(mass / least) / span; };
  const Coordinates::Interval allowed = cube_.chirp_masses(ratio);
  return {coordinate(bank_.chirp_mass(place)),
          bank_.spacing(place) / (TemplateBank::distance * peak.snr * span),
          {coordinate(allowed.least), coordinate(allowed.most)}};
}

Chart::Focus Chart::baseline_focus(const Peak& peak) const {
  const auto [cosine, error] = triangulate(bank_, likelihood_.observation(), peak, 0, 1);
  return {(1 + cosine) / 2, error / 2, {0, 1}};
}

Chart::Focus Chart::time_focus(Parameters source, const TemplateBank::Form& form, const Peak& peak) const {
  const double trigger = source.geocent_time = likelihood_.observation().conditioning.trigger;
  const Signal signal = likelihood_.signal(source);
  double later = 0;
  double weights = 0;
  for (int detector = 0; detector < bank_.detectors(); ++detector) {
    const double weight = std::pow(sharpness(bank_, peak, detector), 2);
    later += weight * (peak.views[detector].time - signal.arrivals[detector]);
    weights += weight;
  }
  const inference::Distribution& times = prior_["geocent_time"];
  return {trigger + later / weights - bank_.delay(form, peak.index),
          1 / std::sqrt(weights),
          {times.minimum(), times.maximum()}};
}

void Chart::locate(const Parameters& source, const TemplateBank::Form& form, const Peak& peak,
                   std::span<float> point) const {
  Cube cube{};
  cube_.locate(source, cube);
  if (const auto peaks = cube_.spin_peaks(cube))
    cube[spin_axis_] = Flattening(*peaks).locate(cube[spin_axis_]);
  double turns = 0;
  if (precession_axis_)
    turns = cube[*precession_axis_] = fraction(cube[*precession_axis_] + precession(source, peak));
  if (mass_axis_) cube[*mass_axis_] = mass_focus(source, turns, peak).locate(cube[*mass_axis_]);
  if (baseline_axis_) cube[*baseline_axis_] = baseline_focus(peak).locate(cube[*baseline_axis_]);
  if (time_axis_) cube[*time_axis_] = time_focus(source, form, peak).locate(source.geocent_time);
  for (Index index = 0; index < dimensions(); ++index)
    point[index] = static_cast<float>(probit(cube[axes_[index]]));
}

Coordinates::Placed Chart::place(Point point, const Peak& peak, RandomStream& random) const {
  Cube cube;
  cube.fill(random.uniform());
  double jacobian = 1;
  for (Index index = 0; index < dimensions(); ++index) {
    cube[axes_[index]] = std::erfc(-point[index] / sqrt2) / 2;
    jacobian *= std::exp(-point[index] * point[index] / 2) / std::sqrt(2 * pi);
  }
  if (const auto peaks = cube_.spin_peaks(cube))
    cube[spin_axis_] = Flattening(*peaks).place(cube[spin_axis_], jacobian);
  const double turns = precession_axis_ ? cube[*precession_axis_] : 0;
  if (mass_axis_)
    cube[*mass_axis_] =
        mass_focus(cube_.place_binary(cube).source, turns, peak).place(cube[*mass_axis_], jacobian);
  if (baseline_axis_) cube[*baseline_axis_] = baseline_focus(peak).place(cube[*baseline_axis_], jacobian);
  if (!std::isnormal(jacobian)) return {};
  Coordinates::Placed placed = cube_.place_binary(cube);
  if (placed.density == 0) return placed;

  cube_.point_at_sky(cube, placed);
  const inference::Distribution& times = prior_["geocent_time"];
  Parameters& source = placed.source;
  if (precession_axis_) source.phi_jl = prior_["phi_jl"].quantile(fraction(turns - precession(source, peak)));
  source.geocent_time = time_axis_
                            ? time_focus(source, form_of(source), peak).place(cube[*time_axis_], jacobian)
                            : times.minimum();
  placed.density *= jacobian * times.density(source.geocent_time);
  return placed;
}

}  // namespace orrery::app::gw
