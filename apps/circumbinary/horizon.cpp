#include "circumbinary/horizon.hpp"

#include <fmt/core.h>

#include <orrery/core/error.hpp>

namespace orrery::app::circumbinary {
namespace {

constexpr Options::Range periods_range{1, physics::Integration::most_periods};
constexpr Options::Range phases_range{1, physics::Phases::most};

}  // namespace

void Horizon::declare(Options& options) {
  options.count("--periods", periods, periods_range, "Binary periods that an orbit must last");
  options.count("--phases", phases, phases_range, "Random starting angles for each system");
}

void HorizonOptions::declare(Options& options) {
  options.heading("What stable means");
  options.count("--periods", periods_, periods_range,
                fmt::format("Binary periods that an orbit must last (default {})", default_.periods));
  options.number("--planet-periods", planet_periods_, {1e-9, 1e12}, "Or periods of the planet");
  options.number("--years", years_, {1e-9, 1e12}, "Or years, for systems in real units");
  options.count(
      "--phases", phases_, phases_range,
      fmt::format("Random starts for each system, which must all last (default {})", default_.phases));
  options.exclude("--periods", {"--planet-periods", "--years"});
  options.exclude("--planet-periods", {"--years"});
}

Horizon HorizonOptions::common() const {
  return {periods_.value_or(default_.periods), static_cast<int>(phases_.value_or(default_.phases))};
}

std::int64_t HorizonOptions::periods_for(const Elements& elements) const {
  constexpr double julian_year_days = 365.25;
  if (!varies()) return common().periods;
  const Elements all = elements.completed();
  const double periods = years_ ? *years_ * julian_year_days / all.p_bin
                                : planet_periods_.value_or(0) * all.a * std::sqrt(all.a);
  if (std::isnan(periods))
    throw InputError("--years needs the binary's period: give p_bin, or a_bin with m_a and m_b");
  if (periods > periods_range.most)
    throw InputError(fmt::format("{} are {:.3g} binary periods here, and the limit is {:g}", describe(),
                                 periods, periods_range.most));
  // Rounding must not add a period to a whole number of them.
  return static_cast<std::int64_t>(std::max(1.0, std::ceil(periods * (1 - 1e-12))));
}

Json HorizonOptions::to_json() const {
  if (years_) return {{"years", *years_}, {"phases", common().phases}};
  if (planet_periods_) return {{"planet_periods", *planet_periods_}, {"phases", common().phases}};
  return common().to_json();
}

std::string HorizonOptions::describe() const {
  if (years_) return fmt::format("{} years", *years_);
  if (planet_periods_) return fmt::format("{} planet periods", *planet_periods_);
  return fmt::format("{} binary periods", common().periods);
}

}  // namespace orrery::app::circumbinary
