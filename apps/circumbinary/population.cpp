#include "circumbinary/population.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <orrery/core/philox.hpp>

#include "circumbinary/model.hpp"

namespace orrery::app::circumbinary {
namespace {

// What the random bits of a draw are for.
enum Purpose : std::uint64_t { for_e, for_mu, for_offset, for_given, for_retry };

bool lacks_masses(const Elements& elements) {
  return std::isnan(elements.mu) && std::isnan(elements.m_a) && std::isnan(elements.m_b);
}

}  // namespace

Elements Population::draw_one(std::int64_t item, std::uint64_t seed, Elements drawn) const {
  const auto uniform = [&](Purpose purpose, double low, double high) {
    return std::lerp(low, high, unit_interval(philox(seed, item, purpose)[0]));
  };
  RandomStream random(philox(seed, item, for_given)[0]);
  if (binaries.empty()) {
    if (std::isnan(drawn.e)) drawn.e = uniform(for_e, 0, paper_most_e);
    if (lacks_masses(drawn)) drawn.mu = uniform(for_mu, paper_least_mu, 0.5);
    drawn = given.sample(drawn, random);
  } else {
    const std::int64_t row = random.index(std::ssize(binaries));
    drawn = binary_errors[row].sample(binaries[row], random);
  }
  if (!drawn.places_planet()) drawn.a = at_offset(drawn.system(), uniform(for_offset, -envelope, envelope)).a;
  return drawn.completed();
}

SystemTable Population::draw(std::int64_t first, std::int64_t count, std::uint64_t seed) const {
  // A model may be sure of a whole population.
  constexpr int most_tries = 200;
  constexpr Interval unsure{0.02, 0.98};

  const Elements centre = given.centred();
  SystemTable drawn{.rows = std::vector<Elements>(count)};
  std::vector<std::int64_t> open(count);
  std::iota(open.begin(), open.end(), 0);
  for (int tries = 0; tries < most_tries && !open.empty(); ++tries) {
    std::vector<System> systems;
    for (const std::int64_t row : open) {
      drawn.rows[row] = draw_one(first + row, tries == 0 ? seed : philox(seed, tries, for_retry)[0], centre);
      systems.push_back(drawn.rows[row].system());
    }
    if (!focus) break;
    const std::vector<double> probabilities = focus->probabilities(systems);
    std::vector<std::int64_t> sure;
    for (std::size_t index = 0; index < open.size(); ++index)
      if (!unsure.contains(probabilities[index])) sure.push_back(open[index]);
    open = std::move(sure);
  }

  for (const Quantity& quantity : quantities) {
    if (!has_column(quantity)) continue;
    std::vector<double> values(count);
    std::ranges::transform(drawn.rows, values.begin(), quantity.member);
    drawn.table.add(quantity.name, std::move(values));
  }
  return drawn;
}

// What is given, and what every binary knows.
bool Population::has_column(const Quantity& quantity) const {
  const auto member = quantity.member;
  if (member == &Elements::e || member == &Elements::mu || member == &Elements::a || given.has(quantity))
    return true;
  const auto is_known = [&](const Elements& binary) { return !std::isnan(binary.*member); };
  return !binaries.empty() && std::ranges::all_of(binaries, is_known);
}

Json Population::to_json() const {
  std::string errors;
  for (const Given& row : binary_errors) errors += row.to_json().dump();
  return given.to_json().with({{"envelope", envelope},
                               {"binaries", fingerprint(binaries) + fingerprint(errors)},
                               {"focus", focus ? fingerprint(focus->settings.dump()) : "none"}});
}

void PopulationOptions::declare(Options& options) {
  options.number("--envelope", envelope_, {0, 0.99},
                 "Without a given a, draw it within this share of the boundary (default 0.2)");
  options.path("--binaries", binaries_, "Draw each binary from the rows of this table");
  options.path("--focus", focus_, "Keep only draws that this model is unsure of");
}

Population PopulationOptions::read(Given given) const {
  Elements typical = given.centred();
  if (envelope_ && typical.places_planet())
    throw InputError("--envelope draws the planet's distance, which is also given; leave one out");
  Population population{.given = std::move(given), .envelope = envelope_.value_or(paper_envelope)};
  if (!focus_.empty()) population.focus = std::make_shared<Model>(Model::load(focus_));
  if (!binaries_.empty()) {
    const SystemTable table = SystemTable::read(binaries_, population.given, Needs::binary_and_no_more);
    population.binaries = table.rows;
    population.binary_errors = table.uncertainties(population.given);
    return population;
  }
  if (std::isnan(typical.e)) typical.e = 0;
  if (lacks_masses(typical)) typical.mu = 0.5;
  Given::require_valid(typical, false);
  return population;
}

}  // namespace orrery::app::circumbinary
