#include "circumbinary/elements.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <orrery/core/error.hpp>

namespace orrery::app::circumbinary {
namespace {

using physics::Fault;

// The period of an orbit of 1 au around one solar mass: 2 pi over Gauss's constant.
constexpr double gaussian_year_days = 365.256898326;

bool known(double value) { return !std::isnan(value); }

void fill(double& unknown, double value) {
  if (!known(unknown)) unknown = value;
}

// Catalogues often give a quantity in two ways. Those are rounded, but a wide gap means another unit or
// meaning.
std::optional<Fault> find_contradiction(const Elements& given) {
  constexpr double widest_gap = 0.05;
  for (const char* name : {"mu", "a", "p_bin", "p_p"}) {
    const auto member = quantity_named(name).member;
    const double value = member == &Elements::mu ? std::min(given.mu, 1 - given.mu) : given.*member;
    if (!known(value)) continue;
    Elements others = given;
    others.*member = NAN;
    const double implied = others.completed().*member;
    if (std::abs(value - implied) > widest_gap * implied)
      return Fault{name, fmt::format("is {}, but the other values make it {:.4g}; check the units, or leave "
                                     "one out",
                                     given.*member, implied)};
  }
  return std::nullopt;
}

}  // namespace

Elements Elements::completed() const {
  Elements all = *this;
  fill(all.e_planet, 0);
  fill(all.inclination, 0);
  if (const double mass = m_a + m_b; known(mass)) {
    fill(all.mu, std::min(m_a, m_b) / mass);
    fill(all.a_bin, std::cbrt(mass * std::pow(p_bin / gaussian_year_days, 2)));
    fill(all.p_bin, gaussian_year_days * std::sqrt(std::pow(a_bin, 3) / mass));
  }
  fill(all.a, a_p / all.a_bin);
  if (!known(all.a)) all.a = std::pow(p_p / all.p_bin, 2.0 / 3);
  fill(all.a_p, all.a * all.a_bin);
  fill(all.p_p, all.a * std::sqrt(all.a) * all.p_bin);
  return all;
}

System Elements::system() const {
  const Elements all = completed();
  return {all.e, all.mu, all.a, all.e_planet, all.inclination};
}

Elements Elements::with(const Quantity& quantity, double value) const {
  Elements changed = *this;
  const auto is = [&](auto... members) { return ((quantity.member == members) || ...); };
  const double mass = m_a + m_b;
  const bool moves_binary = is(&Elements::a_bin, &Elements::p_bin, &Elements::m_a, &Elements::m_b);
  if (is(&Elements::a, &Elements::a_p, &Elements::p_p)) changed.a = changed.a_p = changed.p_p = NAN;
  if (is(&Elements::mu) && known(mass)) {
    changed.m_a = mass * (1 - value);
    changed.m_b = mass * value;
  }
  if (moves_binary && known(mass)) {
    changed.mu = NAN;
    if (is(&Elements::p_bin)) changed.a_bin = NAN;
    if (is(&Elements::a_bin) || known(changed.a_bin)) changed.p_bin = NAN;
  }
  if (moves_binary && known(a_p) && (known(a_bin) || known(mass))) changed.p_p = NAN;
  if (moves_binary && (known(a_p) || known(p_p))) changed.a = NAN;
  changed.*quantity.member = value;
  return changed;
}

std::optional<Fault> Elements::find_fault(bool needs_planet) const {
  for (const Quantity& quantity : quantities) {
    if (!quantity.has_real_units()) continue;
    const double value = this->*quantity.member;
    const bool may_be_zero = quantity.member == &Elements::m_b;
    if (value < 0 || (value == 0 && !may_be_zero) || std::isinf(value))
      return Fault{quantity.name, fmt::format("is {}, but masses, lengths and periods are above 0", value)};
  }
  System whole = system();
  if (!known(whole.e)) return Fault{"e", "is missing: the binary's eccentricity is needed"};
  if (!known(whole.mu)) return Fault{"mu", "is missing: give it, or both of the masses m_a and m_b"};
  if (!known(whole.a) && (needs_planet || places_planet()))
    return Fault{"a",
                 "is missing: give it, or a_p and a_bin, or p_p and p_bin. A length and a period will do if "
                 "both masses are known"};
  fill(whole.a, 1);
  std::optional<Fault> fault = physics::find_fault(whole);
  if (fault && fault->parameter == "a" && !known(a))
    return Fault{known(a_p) ? "a_p" : "p_p", "gives an a that " + fault->cause};
  const bool has_real_units = known(m_a) || known(a_p) || known(p_p);
  return fault || !has_real_units ? fault : find_contradiction(*this);
}

std::string_view Quantity::option() const {
  const std::string_view all = options;
  return all.substr(0, all.find(','));
}

bool Quantity::is_of_binary() const {
  return std::ranges::count(std::array{&Elements::e, &Elements::mu, &Elements::m_a, &Elements::m_b,
                                       &Elements::a_bin, &Elements::p_bin},
                            member) > 0;
}

const Quantity& quantity_named(std::string_view name) {
  std::string plain(name);
  std::ranges::replace(plain, '-', '_');
  for (const Quantity& quantity : quantities)
    if (plain == quantity.name || (quantity.alias != nullptr && plain == quantity.alias)) return quantity;
  std::array<const char*, quantities.size()> names{};
  std::ranges::transform(quantities, names.begin(), &Quantity::name);
  throw InputError(fmt::format("there is no parameter \"{}\"; give one of {}", name, fmt::join(names, ", ")));
}

}  // namespace orrery::app::circumbinary
