#include "circumbinary/map_grid.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/error.hpp>

#include "circumbinary/systems.hpp"

namespace orrery::app::circumbinary {
namespace {

bool moves_planet(const Axis& axis) {
  Elements only;
  only.*axis.quantity->member = 1;
  return only.places_planet();
}

// The ranges of the built-in classifiers, or a factor of two around the given value.
void choose_range(Axis& axis, const Elements& base) {
  const auto member = axis.quantity->member;
  const auto choose = [&](double low, double high, bool is_log = false) {
    axis = {axis.quantity, low, high, is_log, axis.cells};
  };
  if (member == &Elements::e) return choose(0, paper_most_e);
  if (member == &Elements::e_planet) return choose(0, 0.9);
  if (member == &Elements::inclination) return choose(0, 180);
  if (member == &Elements::mu) return choose(0.001, 0.5, true);
  choose(base.completed().*member / 2, base.completed().*member * 2);
}

// From well inside the boundary to well outside it, all along the other axis, and taking in the planet.
void choose_distances(Axis& axis, const Axis& other, const Elements& base) {
  const auto member = axis.quantity->member;
  const Quantity& a = quantity_named("a");
  const double planet = base.completed().*member;
  double low = std::isnan(planet) ? HUGE_VAL : 0.9 * planet;
  double high = std::isnan(planet) ? 0 : 1.1 * planet;
  for (Index cell = 0; cell < other.cells; ++cell) {
    const Elements there = base.with(*other.quantity, other.centre_of(cell));
    const double line = boundary(there.system());
    low = std::min(there.with(a, 0.7 * line).completed().*member, low);
    high = std::max(there.with(a, 1.3 * line).completed().*member, high);
  }
  axis = {axis.quantity, low, high, high > 8 * low, axis.cells};
}

}  // namespace

Axis Axis::parse(std::string_view text, std::string_view option, Index cells) {
  Axis axis{.is_log = text.ends_with(":log"), .cells = cells};
  const std::size_t colon = text.find(':');
  axis.quantity = &quantity_named(text.substr(0, colon));
  if (colon == std::string_view::npos) return axis;
  std::string_view range = text.substr(colon + 1);
  if (range.ends_with(":log")) range.remove_suffix(4);
  const auto ends = parse_numbers(range);
  if (!ends || ends->size() != 2 || ends->front() >= ends->back() || (axis.is_log && ends->front() <= 0))
    throw InputError(fmt::format(
        "{} is \"{}\"; write it like a, a:1.5:5 or mu:0.001:0.5:log, with the low end first", option, text));
  axis.low = ends->front();
  axis.high = ends->back();
  return axis;
}

double Axis::value_at(double place) const {
  return is_log ? low * std::pow(high / low, place) : std::lerp(low, high, place);
}

double Axis::place_of(double value) const {
  return is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

Json Axis::to_json() const {
  return {{"name", quantity->name}, {"low", low}, {"high", high}, {"log", is_log}, {"cells", cells}};
}

MapGrid::MapGrid(const Elements& base, const Axis& x_axis, const Axis& y_axis)
    : base(base), x(x_axis), y(y_axis) {
  if (x.quantity == y.quantity || (moves_planet(x) && moves_planet(y)))
    throw InputError(
        fmt::format("-x {} and -y {} change the same thing", x.quantity->name, y.quantity->name));
  // Said now, since the choice of a range would stumble on it.
  if (const auto fault = at(0.25, 0.25).find_fault(); fault && is_omission(*fault))
    Given::require_valid(at(0.25, 0.25));
  for (Axis* axis : {&x, &y})
    if (std::isnan(axis->low) && !moves_planet(*axis)) choose_range(*axis, base);
  if (std::isnan(x.low) && moves_planet(x)) choose_distances(x, y, base);
  if (std::isnan(y.low) && moves_planet(y)) choose_distances(y, x, base);
  for (const Axis* axis : {&x, &y})
    if (!(axis->low < axis->high))
      throw InputError(fmt::format("the values given do not set a range for {0}; give one, as in {0}:1:2",
                                   axis->quantity->name));

  for (const Index column : {Index{0}, x.cells - 1})
    for (const Index row : {Index{0}, y.cells - 1})
      if (const auto fault = at(x.centre_of(column), y.centre_of(row)).find_fault())
        throw InputError(fmt::format("in a corner of the map, {} {}", fault->parameter, fault->cause));
}

Elements MapGrid::at(double x_value, double y_value) const {
  // The planet is placed last, or moving the binary could move it again.
  return moves_planet(x) ? base.with(*y.quantity, y_value).with(*x.quantity, x_value)
                         : base.with(*x.quantity, x_value).with(*y.quantity, y_value);
}

std::vector<Elements> MapGrid::cells() const {
  std::vector<Elements> all;
  for (Index row = 0; row < y.cells; ++row)
    for (Index column = 0; column < x.cells; ++column)
      all.push_back(at(x.centre_of(column), y.centre_of(row)));
  return all;
}

}  // namespace orrery::app::circumbinary
