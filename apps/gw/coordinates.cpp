#include "gw/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <Eigen/Geometry>

namespace orrery::app::gw {
namespace {

using inference::Distribution;
using std::numbers::pi;

constexpr double least_spin = 1e-12;

// Whether it is uniform over a whole number of periods, to the precision with which pi gets typed.
bool spans_periods(const Distribution& prior, double period) {
  const double periods = prior.width() / period;
  return prior.is_uniform() && std::abs(periods - std::round(periods)) < 1e-3 * periods;
}

}  // namespace

Coordinates::Coordinates(const SourcePrior& prior, const Likelihood& likelihood)
    : prior_(prior),
      likelihood_(likelihood),
      marginalises_phase_(likelihood.waveform().has_overall_phase() && spans_periods(prior_of(phase), pi)),
      folds_psi_(marginalises_phase_ && spans_periods(prior_of(psi), pi / 2)),
      uses_baseline_(likelihood.observation().segments.size() > 1 && is_circle(ra) &&
                     prior_of(dec).width() > 0.99 * pi),
      sidereal_time_(sidereal_time(likelihood.observation().conditioning.trigger)) {
  for (int slot = 0; slot < slots; ++slot) {
    const bool is_marginalised = slot == distance || (slot == phase && marginalises_phase_);
    axes_[slot] = is_marginalised || prior_of(slot).is_fixed() ? -1 : dimensions_++;
  }
  // If nothing is left to sample, one idle coordinate keeps the sampler's work the same.
  dimensions_ = std::max(dimensions_, 1);
  bound_masses();
}

bool Coordinates::is_circle(Slot slot) const {
  return spans_periods(prior_of(slot), 2 * pi) && prior_of(slot).width() < 3 * pi;
}

void Coordinates::bound_masses() {
  const Distribution& first = prior_of(first_mass);
  const Distribution& second = prior_of(second_mass);
  chirp_mass_ = {first.minimum(), first.maximum()};
  mass_ratio_ = {second.minimum(), second.maximum()};
  if (prior_.has_component_masses()) {
    chirp_mass_ = {chirp_mass({std::max(first.minimum(), second.minimum()), second.minimum()}),
                   chirp_mass({first.maximum(), std::min(first.maximum(), second.maximum())})};
    mass_ratio_ = {second.minimum() / first.maximum(), std::min(second.maximum() / first.minimum(), 1.0)};
    mass_1_ = {first.minimum(), first.maximum()};
    mass_2_ = {second.minimum(), second.maximum()};
  }
  for (const SourcePrior::Constraint& constraint : prior_.constraints()) {
    for (const auto& [name, range] : {std::pair("chirp_mass", &chirp_mass_),
                                      {"mass_ratio", &mass_ratio_},
                                      {"mass_1", &mass_1_},
                                      {"mass_2", &mass_2_}}) {
      if (constraint.name == name)
        *range = {std::max(range->least, constraint.minimum), std::min(range->most, constraint.maximum)};
    }
  }
}

void Coordinates::align(const Alignment& alignment) {
  alignment_ = alignment;
  if (!uses_baseline_) return;
  const std::vector<Segment>& segments = likelihood_.observation().segments;
  const auto site = [&](int rank) {
    return Eigen::Vector3d(segments[alignment.by_loudness[rank]].detector->vertex.data());
  };
  const Eigen::Vector3d along = (site(1) - site(0)).normalized();
  // Three detectors can hardly tell the two sides of their plane apart, nor two the sky above them from that
  // below.
  const Eigen::Vector3d upward =
      segments.size() > 2 ? along.cross(site(2) - site(0)) : Eigen::Vector3d(site(0) + site(1));
  const Eigen::Vector3d level = upward.cross(along).normalized();
  Eigen::Vector3d::Map(sky_axes_[0].data()) = level;
  Eigen::Vector3d::Map(sky_axes_[1].data()) = along.cross(level);
  Eigen::Vector3d::Map(sky_axes_[2].data()) = along;
}

Coordinates::Interval Coordinates::chirp_masses(double mass_ratio) const {
  const double over_first = chirp_mass({1, mass_ratio});
  return {std::max(chirp_mass_.least, over_first * std::max(mass_1_.least, mass_2_.least / mass_ratio)),
          std::min(chirp_mass_.most, over_first * std::min(mass_1_.most, mass_2_.most / mass_ratio))};
}

inference::Target Coordinates::blank_target() const {
  inference::Target target{dimensions_};
  for (const Slot slot : {phi_12, phi_jl, phase, ra, psi, time}) {
    if (is_free(slot)) target.periodic.push_back(axes_[slot]);
  }
  if (!is_free(theta_jn)) return target;
  // A binary seen from behind, in the mirror image of the sky, looks much the same.
  target.jumps.emplace_back(
      [axes = axes_, mirrors = uses_baseline_](std::span<double> point, RandomStream& random) {
        point[axes[theta_jn]] = 1 - point[axes[theta_jn]];
        if (mirrors && random.uniform() < 0.75) point[axes[ra]] = 1 - point[axes[ra]];
        if (axes[phi_jl] >= 0) point[axes[phi_jl]] = fraction(point[axes[phi_jl]] + 0.5);
        if (axes[psi] >= 0) point[axes[psi]] = random.uniform();
      });
  return target;
}

double Coordinates::quantile(Point point, int slot) const {
  return is_free(slot) ? prior_of(slot).quantile(point[axes_[slot]]) : prior_of(slot).minimum();
}

// Each of these returns the prior's density times the Jacobian, which for quantiles is 1.
double Coordinates::place_masses(Point point, Parameters& source) const {
  if (!is_free(first_mass) || !is_free(second_mass)) {
    source.mass_1 = quantile(point, first_mass);
    source.mass_2 = quantile(point, second_mass);
    if (!prior_.has_component_masses()) set_masses(source, source.mass_1, source.mass_2);
    return 1;
  }
  const double log_range = std::log(chirp_mass_.most / chirp_mass_.least);
  const double chirp = chirp_mass_.least * std::exp(log_range * point[axes_[first_mass]]);
  const double ratio = std::lerp(mass_ratio_.least, mass_ratio_.most, point[axes_[second_mass]]);
  set_masses(source, chirp, ratio);
  const double box = log_range * (mass_ratio_.most - mass_ratio_.least);
  if (!prior_.has_component_masses())
    return box * chirp * prior_of(first_mass).density(chirp) * prior_of(second_mass).density(ratio);
  return box * source.mass_1 * source.mass_1 * prior_of(first_mass).density(source.mass_1) *
         prior_of(second_mass).density(source.mass_2);
}

bool Coordinates::has_broad_spins() const {
  const auto is_broad = [&](int size, int tilt) {
    return prior_of(size).minimum() < 0.5 * prior_of(size).maximum() && prior_of(tilt).width() > 0.99 * pi;
  };
  return is_broad(a_1, tilt_1) && is_broad(a_2, tilt_2);
}

Coordinates::Interval Coordinates::second_spins(double sum, double q) const {
  const double most_1 = prior_of(a_1).maximum();
  const double most_2 = prior_of(a_2).maximum();
  return {std::max(-most_2, (sum - most_1) / q), std::min(most_2, (sum + most_1) / q)};
}

std::optional<std::array<double, 2>> Coordinates::spin_peaks(Point point) const {
  if (!has_broad_spins()) return std::nullopt;
  Parameters source;
  place_masses(point, source);
  const double q = mass_ratio(source);
  const double sum = most_spin_sum(q) * (2 * point[axes_[tilt_1]] - 1);
  const Interval allowed = second_spins(sum, q);
  return std::array{allowed.share_below(0), allowed.share_below(sum / q)};
}

double Coordinates::place_spins(Point point, Parameters& source) const {
  if (!has_broad_spins()) {
    for (const Slot slot : {a_1, a_2, tilt_1, tilt_2})
      source.*parameter_fields[slot].member = quantile(point, slot);
    return 1;
  }
  // The coordinates in the tilts' places give chi_1 + q chi_2, and then chi_2 within what that allows.
  const double q = mass_ratio(source);
  const double most = most_spin_sum(q);
  const double sum = most * (2 * point[axes_[tilt_1]] - 1);
  const Interval allowed = second_spins(sum, q);
  const double chi_2 = std::lerp(allowed.least, allowed.most, point[axes_[tilt_2]]);

  // Given its aligned part, the size of an isotropic spin of uniform size is uniform in its logarithm.
  const auto place_one = [&](double chi, int size_slot, int tilt_slot) {
    const double aligned = std::max(std::abs(chi), least_spin);
    const double log_range = std::log(prior_of(size_slot).maximum() / aligned);
    const double size = aligned * std::exp(log_range * point[axes_[size_slot]]);
    const double cosine = std::clamp(chi / size, -1 + 1e-15, 1 - 1e-15);
    const double tilt = std::acos(cosine);
    source.*parameter_fields[size_slot].member = size;
    source.*parameter_fields[tilt_slot].member = tilt;
    return log_range * prior_of(size_slot).density(size) * prior_of(tilt_slot).density(tilt) /
           std::sqrt(1 - cosine * cosine);
  };
  return 2 * most * (allowed.most - allowed.least) * place_one(sum - q * chi_2, a_1, tilt_1) *
         place_one(chi_2, a_2, tilt_2);
}

double Coordinates::place_direction(Point point, Parameters& source) const {
  if (!uses_baseline_) {
    source.ra = quantile(point, ra);
    source.dec = quantile(point, dec);
    return 1;
  }
  const double along = 2 * point[axes_[dec]] - 1;
  const double across = std::sqrt(1 - along * along);
  const double azimuth = 2 * pi * point[axes_[ra]];
  const auto axis = [&](int which) { return Eigen::Vector3d(sky_axes_[which].data()); };
  const Eigen::Vector3d direction =
      across * (std::cos(azimuth) * axis(0) + std::sin(azimuth) * axis(1)) + along * axis(2);
  const double first = prior_of(ra).minimum();
  const double cos_dec = std::max(direction.head<2>().norm(), 1e-12);
  source.ra =
      first +
      2 * pi * fraction((std::atan2(direction.y(), direction.x()) + sidereal_time_ - first) / (2 * pi));
  source.dec = std::atan2(direction.z(), cos_dec);
  return 4 * pi * prior_of(ra).density(source.ra) * prior_of(dec).density(source.dec) / cos_dec;
}

Coordinates::Placed Coordinates::place_binary(Point point) const {
  Placed placed{};
  placed.density = place_masses(point, placed.source) / prior_.joint().allowed_fraction();
  placed.density *= place_spins(point, placed.source);
  for (const Slot slot : {phi_12, phi_jl, theta_jn, phase})
    placed.source.*parameter_fields[slot].member = quantile(point, slot);
  if (!(placed.density > 0) || !prior_.allows(placed.source)) placed.density = 0;
  return placed;
}

void Coordinates::point_at_sky(Point point, Placed& placed) const {
  placed.density *= place_direction(point, placed.source);
  placed.source.psi =
      folds_psi_ ? prior_of(psi).minimum() + point[axes_[psi]] * pi / 2 : quantile(point, psi);
}

void Coordinates::locate(const Parameters& source, std::span<double> point) const {
  const double chirp = chirp_mass(source);
  const double q = mass_ratio(source);
  std::array<std::optional<double>, slots> special;
  if (is_free(first_mass) && is_free(second_mass)) {
    special[first_mass] =
        std::log(chirp / chirp_mass_.least) / std::log(chirp_mass_.most / chirp_mass_.least);
    special[second_mass] = mass_ratio_.share_below(q);
  } else if (!prior_.has_component_masses()) {
    special[first_mass] = prior_of(first_mass).cumulative(chirp);
    special[second_mass] = prior_of(second_mass).cumulative(q);
  }
  if (has_broad_spins()) {
    const double chi_1 = source.a_1 * std::cos(source.tilt_1);
    const double chi_2 = source.a_2 * std::cos(source.tilt_2);
    const double sum = chi_1 + q * chi_2;
    special[tilt_1] = (1 + sum / most_spin_sum(q)) / 2;
    special[tilt_2] = second_spins(sum, q).share_below(chi_2);
    for (const auto& [slot, size, chi] : {std::tuple(a_1, source.a_1, chi_1), {a_2, source.a_2, chi_2}}) {
      const double aligned = std::max(std::abs(chi), least_spin);
      special[slot] = std::log(size / aligned) / std::log(prior_of(slot).maximum() / aligned);
    }
  }
  if (uses_baseline_) {
    const Eigen::Vector3d direction(WaveFrame(source.ra, source.dec, 0, sidereal_time_).to_source.data());
    const auto along = [&](int which) { return direction.dot(Eigen::Vector3d(sky_axes_[which].data())); };
    special[ra] = fraction(std::atan2(along(1), along(0)) / (2 * pi));
    special[dec] = (1 + along(2)) / 2;
  }
  if (folds_psi_) special[psi] = fraction((source.psi - prior_of(psi).minimum()) / (pi / 2));

  constexpr double margin = 1e-9;  // From the cube's faces.
  for (int slot = 0; slot < time; ++slot) {
    if (!is_free(slot)) continue;
    const std::optional<double>& known = special[slot];
    const double value = known ? *known : prior_of(slot).cumulative(source.*parameter_fields[slot].member);
    point[axes_[slot]] = std::clamp(value, margin, 1 - margin);
  }
}

double Coordinates::band_delay(const Polarisations& wave, const FrequencyGrid& grid) const {
  return group_delay(wave, grid, grid.bin_of(alignment_.band[0]), grid.bin_of(alignment_.band[1]));
}

// The time coordinate is the prior's interval, bent into a ring and turned by the delays. That keeps volumes.
void Coordinates::place_in_sky(Point point, const Polarisations& wave, const FrequencyGrid& grid,
                               Placed& placed) const {
  point_at_sky(point, placed);
  Parameters& source = placed.source;
  const Distribution& times = prior_of(time);
  source.geocent_time = times.minimum();
  if (!is_free(time)) return;
  const Detector& loudest = *likelihood_.observation().segments[alignment_.by_loudness[0]].detector;
  const double delay =
      loudest.response({source.ra, source.dec, 0, sidereal_time_}).delay + band_delay(wave, grid);
  source.geocent_time += times.width() * fraction(point[axes_[time]] - delay / times.width());
  placed.density *= times.width() * times.density(source.geocent_time);
}

double Coordinates::time_coordinate(const Signal& signal, const Polarisations& wave,
                                    const FrequencyGrid& grid) const {
  const Distribution& times = prior_of(time);
  return fraction((signal.arrivals[alignment_.by_loudness[0]] - times.minimum() + band_delay(wave, grid)) /
                  times.width());
}

void Coordinates::unfold(Parameters& source, RandomStream& random) const {
  if (!folds_psi_) return;
  const double quarter = std::floor((source.psi - prior_of(psi).minimum()) / (pi / 2));
  source.psi +=
      pi / 2 * (static_cast<double>(random.index(std::llround(prior_of(psi).width() / (pi / 2)))) - quarter);
}

}  // namespace orrery::app::gw
