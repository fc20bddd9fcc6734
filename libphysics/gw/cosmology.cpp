#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/cosmology.hpp>
#include <orrery/physics/gw/parameters.hpp>

namespace orrery::physics::gw::planck15 {
namespace {

constexpr double hubble_distance = speed_of_light / 67.74e3;  // Mpc.
constexpr double matter = 0.3075;
constexpr double photons = 5.38926326e-5;  // At 2.7255 K.

// Neutrinos' density over the photons', by the fit of Komatsu et al. 2011 (arXiv:1001.4538).
double neutrinos(double stretch) {
  constexpr double per_species = 0.22710731766 * 3.046 / 3;
  constexpr double mass_over_temperature = 357.9121;  // 0.06 eV, today.
  return per_species * (2 + std::pow(1 + std::pow(0.3173 * mass_over_temperature / stretch, 1.83), 1 / 1.83));
}

// c / H in Mpc, where `stretch` is 1 + z.
double hubble_length(double stretch) {
  static const double vacuum = 1 - matter - photons * (1 + neutrinos(1));
  const double radiation = photons * (1 + neutrinos(stretch));
  return hubble_distance / std::sqrt(stretch * stretch * stretch * (matter + radiation * stretch) + vacuum);
}

// Simpson's rule, which is exact to rounding over one step of the table.
double comoving_between(double from, double to) {
  return (to - from) * (hubble_length(from) + 4 * hubble_length((from + to) / 2) + hubble_length(to)) / 6;
}

struct Row {
  double stretch, distance;
};

const std::vector<Row>& table() {
  static const std::vector<Row> rows = [] {
    std::vector<Row> made{{1, 0}};
    while (made.back().distance <= farthest) {
      const Row last = made.back();
      const double stretch = last.stretch * 1.005;
      made.push_back(
          {stretch, stretch * (last.distance / last.stretch + comoving_between(last.stretch, stretch))});
    }
    return made;
  }();
  return rows;
}

double distance_per_redshift(double distance, double stretch) {
  return distance / stretch + stretch * hubble_length(stretch);
}

}  // namespace

double redshift(double distance) {
  if (std::isnan(distance) || distance < 0 || distance > farthest)
    throw InputError(fmt::format("a distance of {} Mpc is outside 0 to {} Mpc", distance, farthest));
  const auto above = std::ranges::upper_bound(table(), distance, {}, &Row::distance);
  const Row below = above[-1];
  // Linear interpolation, then one step of Newton's method.
  const double stretch = std::lerp(below.stretch, above->stretch,
                                   (distance - below.distance) / (above->distance - below.distance));
  const double reached =
      stretch * (below.distance / below.stretch + comoving_between(below.stretch, stretch));
  return stretch - 1 + (distance - reached) / distance_per_redshift(reached, stretch);
}

double comoving_volume_density(double distance) {
  const double stretch = 1 + redshift(distance);
  const double comoving = distance / stretch;
  return 4 * std::numbers::pi * comoving * comoving * hubble_length(stretch) /
         distance_per_redshift(distance, stretch);
}

}  // namespace orrery::physics::gw::planck15
