#include "circumbinary/given.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <orrery/core/error.hpp>

#include "common/progress.hpp"

namespace orrery::app::circumbinary {

bool Given::has(const Quantity& quantity) const {
  return std::ranges::count(items, &quantity, &Item::quantity) > 0;
}

bool Given::is_fixed() const {
  return std::ranges::all_of(items, &Distribution::is_fixed, &Item::distribution);
}

Elements Given::centred(Elements elements) const {
  for (const auto& [quantity, distribution] : items) elements.*quantity->member = distribution.median();
  return elements;
}

Elements Given::varied(Elements centre, RandomStream& random) const {
  for (const auto& [quantity, distribution] : items)
    if (!distribution.is_fixed()) centre = centre.with(*quantity, distribution.quantile(random.uniform()));
  return centre;
}

Elements Given::sample(const Elements& centre, RandomStream& random) const {
  constexpr int most_tries = 10'000;
  for (int tries = 1;; ++tries) {
    const Elements drawn = varied(centre, random);
    const auto fault = drawn.find_fault(false);
    if (!fault) return drawn;
    if (tries == most_tries)
      throw InputError(fmt::format("{} draws in a row were impossible systems; in the last, {} {}", tries,
                                   fault->parameter, fault->cause));
  }
}

void Given::require_valid(const Elements& elements, bool needs_planet) {
  if (const auto fault = elements.find_fault(needs_planet))
    throw InputError(fmt::format("{} {}", quantity_named(fault->parameter).option(), fault->cause));
}

Json Given::to_json() const {
  Json json;
  for (const auto& [quantity, distribution] : items)
    json = json.with({{quantity->name, distribution.to_text()}});
  return json;
}

Json to_json(const Elements& elements) {
  Json json;
  for (const Quantity& quantity : quantities)
    if (const double value = elements.*quantity.member; !std::isnan(value))
      json = json.with({{quantity.name, value}});
  return json;
}

void GivenOptions::declare(Options& options) {
  options.heading("The system (each a number like 0.3, or 0.3+-0.01, or a distribution like uniform:0:0.5)");
  for (std::size_t index = 0; index < quantities.size(); ++index)
    options.text(quantities[index].options, texts_[index], quantities[index].title);
}

Given GivenOptions::read() const {
  Given given;
  for (std::size_t index = 0; index < quantities.size(); ++index) {
    const Quantity& quantity = quantities[index];
    if (texts_[index].empty()) continue;
    const std::string option = quantity.member == &Elements::mu ? "--mu" : std::string(quantity.option());
    given.items.push_back({&quantity, Distribution::parse(texts_[index], option)});
    if (given.items.back().distribution.kind == Distribution::Kind::isotropic &&
        quantity.member != &Elements::inclination)
      throw InputError(fmt::format("{} cannot be isotropic; only the inclination can", option));
  }
  if (const double mu = given.centred().mu; mu > 0.5 && mu <= 1)
    note(fmt::format("-m: {}", heavier_star_note));
  return given;
}

}  // namespace orrery::app::circumbinary
