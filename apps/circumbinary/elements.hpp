#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include <orrery/physics/circumbinary.hpp>

namespace orrery::app::circumbinary {

using System = physics::Circumbinary;

struct Quantity;

// What a user says about a system, in any mixture of the simulation's units and real ones. NaN is unknown.
struct Elements {
  double e = NAN, mu = NAN, a = NAN, e_planet = NAN, inclination = NAN;
  double m_a = NAN, m_b = NAN;    // Solar masses.
  double a_bin = NAN, a_p = NAN;  // au.
  double p_bin = NAN, p_p = NAN;  // Days.

  // With all that follows from Kepler's third law. By default the planet is circular and coplanar.
  Elements completed() const;
  System system() const;
  // With this value, and without whatever would contradict it.
  Elements with(const Quantity& quantity, double value) const;
  bool places_planet() const { return !std::isnan(a) || !std::isnan(a_p) || !std::isnan(p_p); }

  // What is impossible, contradictory or missing. The parameter is the name of a Quantity.
  std::optional<physics::Fault> find_fault(bool needs_planet = true) const;
};

// Whether a fault is that of a value left out, rather than of one given.
inline bool is_omission(const physics::Fault& fault) { return fault.cause.starts_with("is missing"); }

struct Quantity {
  double Elements::* member;
  const char* name;  // Of its column.
  const char* alias;
  const char* options;
  const char* title;

  // Its shortest option.
  std::string_view option() const;
  bool is_of_binary() const;
  // Otherwise it is one of the five numbers of a System.
  bool has_real_units() const;
};

inline constexpr std::array<Quantity, 11> quantities{{
    {&Elements::e, "e", "e_bin", "-e,--eccentricity,--e-bin", "Binary eccentricity"},
    {&Elements::mu, "mu", nullptr, "-m,--mu", "Lighter star's share of the mass"},
    {&Elements::a, "a", nullptr, "-a,--semi-major-axis", "Planet's semi-major axis (binary separations)"},
    {&Elements::e_planet, "e_planet", "e_p", "--e-planet,--e-p", "Planet's eccentricity"},
    {&Elements::inclination, "inclination", nullptr, "-i,--inclination",
     "Inclination to the binary's plane (degrees)"},
    {&Elements::m_a, "m_a", nullptr, "--m-a", "Mass of star A (solar masses)"},
    {&Elements::m_b, "m_b", nullptr, "--m-b", "Mass of star B (solar masses)"},
    {&Elements::a_bin, "a_bin", nullptr, "--a-bin", "Binary's semi-major axis (au)"},
    {&Elements::a_p, "a_p", nullptr, "--a-p", "Planet's semi-major axis (au)"},
    {&Elements::p_bin, "p_bin", nullptr, "--p-bin", "Binary's period (days)"},
    {&Elements::p_p, "p_p", nullptr, "--p-p", "Planet's period (days)"},
}};

inline bool Quantity::has_real_units() const { return this >= &quantities[5]; }

// By name or alias, with - for _ if wished. Throws an InputError that lists the names.
const Quantity& quantity_named(std::string_view name);

// Said once, in case a ratio of masses was given by mistake.
inline constexpr const char* heavier_star_note =
    "a mu above 0.5 is taken as the heavier star's share of the total mass. For a mass ratio q, give q / (1 "
    "+ q)";

}  // namespace orrery::app::circumbinary
