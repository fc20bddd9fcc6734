#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/quadrature/gauss.hpp>
#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/marginaliser.hpp>

#include "geometry.hpp"
#include "simd.hpp"

namespace orrery::physics::gw {
namespace {

using std::numbers::pi;

constexpr int prior_rows = 2048;

struct Quadrature {
  static constexpr int points = 30;
  std::array<double, padded(points)> places{}, weights{};
};

// Gauss and Legendre's, from 0 to 1.
const Quadrature quadrature = [] {
  using Rule = boost::math::quadrature::gauss<double, Quadrature::points>;
  Quadrature made;
  for (int point = 0; point < Quadrature::points; ++point) {
    made.places[point] = (1 + (point % 2 == 0 ? 1 : -1) * Rule::abscissa()[point / 2]) / 2;
    made.weights[point] = Rule::weights()[point / 2] / 2;
  }
  return made;
}();

// I0(x) exp(rest), to 2e-7 (Abramowitz & Stegun 9.8.1 and 9.8.2).
Pack bessel_times_exp(Pack x, Pack rest) {
  constexpr std::array small{1.0, 3.5156229, 3.0899424, 1.2067492, 0.2659732, 0.0360768, 0.0045813};
  constexpr std::array large{0.39894228,  0.01328592, 0.00225319,  -0.00157565, 0.00916281,
                             -0.02057706, 0.02635537, -0.01647633, 0.00392377};
  const auto is_small = x < Pack(3.75);
  const Pack inverse = 1.0 / xsimd::max(x, Pack(3.75));
  const Pack factor = xsimd::select(is_small, polynomial(small, x * x * (1 / square(3.75))),
                                    polynomial(large, 3.75 * inverse) * xsimd::sqrt(inverse));
  return factor * xsimd::exp(xsimd::select(is_small, rest, rest + x));
}

// An angle with density exp(concentration cos angle), by Best & Fisher's 1979 rejection method.
double von_mises(double concentration, RandomStream& random) {
  if (concentration < 1e-5) return pi * (2 * random.uniform() - 1);
  const double tau = 1 + std::sqrt(1 + 4 * square(concentration));
  const double rho = (tau - std::sqrt(2 * tau)) / (2 * concentration);
  const double r = (1 + rho * rho) / (2 * rho);
  while (true) {
    const double angle = pi * (2 * random.uniform() - 1);
    const double cosine = (1 + r * std::cos(angle)) / (r + std::cos(angle));
    const double c = concentration * (r - cosine);
    if (std::log(c / random.uniform()) + 1 >= c)
      return std::copysign(std::acos(std::clamp(cosine, -1.0, 1.0)), angle);
  }
}

}  // namespace

Marginaliser::Marginaliser(double nearest, double farthest, const std::function<double(double)>& log_density,
                           bool over_phase)
    // A prior may start at zero, where its logarithm cannot.
    : over_phase_(over_phase),
      nearest_(nearest > 0 ? nearest : 1e-5 * farthest),
      farthest_(farthest),
      log_nearest_(std::log(nearest_)) {
  if (!std::isfinite(farthest - nearest) || nearest < 0 || farthest < nearest || farthest == 0)
    throw InputError(fmt::format("distances from {} to {} Mpc make no prior", nearest, farthest));
  if (nearest == farthest) {
    log_prior_ = {0, 0};
    return;
  }
  rows_per_log_ = (prior_rows - 1) / std::log(farthest_ / nearest_);
  for (int row = 0; row < prior_rows; ++row) {
    const double distance = std::clamp(std::exp(log_nearest_ + row / rows_per_log_), nearest_, farthest_);
    log_prior_.push_back(std::max(log_density(distance) + std::log(distance), -700.0));
  }
}

// In terms of the optimal SNR a = |h| / distance, the likelihood is close to a unit Gaussian about the
// matched SNR.
Marginaliser::Window Marginaliser::window(const Overlap& overlap) const {
  // The window ends where that has fallen by this many e-folds: enough for a prior that rises steeply
  // outwards.
  constexpr double depth = 28;
  // A waveform that ends below the band has no norm, and then the likelihood ratio is 1.
  const bool is_silent = !(overlap.self > 0);
  const double norm = is_silent ? 1e-100 : std::sqrt(overlap.self);
  const double matched =
      is_silent ? 0 : (over_phase_ ? std::sqrt(std::norm(overlap.data)) : overlap.data.real()) / norm;
  const double best = std::clamp(matched, norm / farthest_, norm / nearest_);
  const double reach = std::sqrt(square(best - matched) + 2 * depth);
  const double loudest = std::min(matched + reach, norm / nearest_);
  const double faintest = std::max(matched - reach, norm / farthest_);
  return {matched, loudest, std::log(norm / loudest), std::log(loudest / faintest),
          best * (matched - best / 2)};
}

void Marginaliser::evaluate(const Window& window, std::span<double> places) const {
  const auto last_row = static_cast<double>(log_prior_.size() - 2);
  for (Index at = 0; at < std::ssize(places); at += lanes) {
    std::array<double, lanes> prior{};
    for (Index lane = 0; lane < lanes; ++lane) {
      const double place = (window.first + window.width * places[at + lane] - log_nearest_) * rows_per_log_;
      const auto row = static_cast<Index>(std::clamp(place, 0.0, last_row));
      prior[lane] =
          log_prior_[row] + (place - static_cast<double>(row)) * (log_prior_[row + 1] - log_prior_[row]);
    }
    const Pack snr = window.loudest * xsimd::exp(load(places, at) * -window.width);
    const Pack rest = load(prior, 0) - 0.5 * snr * snr - window.peak;
    store(
        places, at,
        over_phase_ ? bessel_times_exp(snr * window.matched, rest) : xsimd::exp(rest + snr * window.matched));
  }
}

double Marginaliser::log_likelihood_ratio(const Overlap& at_unit_distance) const {
  const Window span = window(at_unit_distance);
  auto values = quadrature.places;
  evaluate(span, values);
  const double mean = std::transform_reduce(values.begin(), values.end(), quadrature.weights.begin(), 0.0);
  return span.peak + std::log(nearest_ == farthest_ ? mean : mean * span.width);
}

Marginaliser::Draw Marginaliser::draw(const Overlap& at_unit_distance, RandomStream& random) const {
  constexpr int cells = 512;
  const Window span = window(at_unit_distance);
  std::array<double, cells> mass{};
  for (int cell = 0; cell < cells; ++cell) mass[cell] = (cell + 0.5) / cells;
  evaluate(span, mass);
  std::partial_sum(mass.begin(), mass.end(), mass.begin());
  const auto cell =
      static_cast<double>(std::ranges::lower_bound(mass, random.uniform() * mass.back()) - mass.begin());
  const double distance =
      std::clamp(std::exp(span.first + span.width * (cell + random.uniform()) / cells), nearest_, farthest_);

  const std::complex<double> data = at_unit_distance.data / distance;
  const double turn = over_phase_ ? von_mises(std::abs(data), random) - std::arg(data) : 0;
  const Overlap drawn{data * std::polar(1.0, turn), at_unit_distance.self / square(distance)};
  return {distance, turn / 2, drawn.log_likelihood_ratio()};
}

}  // namespace orrery::physics::gw
