#include "gw/quantities.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include <tbb/parallel_for.h>

#include <orrery/physics/gw/cosmology.hpp>

namespace orrery::app::gw {
namespace {

double stretch(const Parameters& source) { return 1 + planck15::redshift(source.luminosity_distance); }

bool has_all(const io::Table& table, const std::vector<std::string>& names) {
  return std::ranges::all_of(names, [&](const std::string& name) { return table.has(name); });
}

bool has_only_chirp_mass(const io::Table& table) {
  return !table.has("mass_1") && !table.has("mass_2") && has_all(table, {"chirp_mass", "mass_ratio"});
}

std::vector<double> possible_numbers(const io::Table& table, const char* name) {
  const std::vector<double> values = table.numbers(name);
  for (Index row = 0; row < table.rows(); ++row) {
    if (const auto cause = impossibility(name, values[row])) table.reject(row, name, *cause);
  }
  return values;
}

// Fields that the table lacks keep their defaults.
std::vector<Parameters> to_sources(const io::Table& table, std::span<const ParameterField> fields) {
  std::vector<Parameters> sources(table.rows());
  for (const auto& [name, member] : fields) {
    if (!table.has(name)) continue;
    const std::vector<double> values = possible_numbers(table, name);
    for (Index row = 0; row < table.rows(); ++row) sources[row].*member = values[row];
  }
  if (has_only_chirp_mass(table)) {
    const std::vector<double> chirp_masses = possible_numbers(table, "chirp_mass");
    const std::vector<double> ratios = possible_numbers(table, "mass_ratio");
    for (Index row = 0; row < table.rows(); ++row) set_masses(sources[row], chirp_masses[row], ratios[row]);
  }
  return sources;
}

void add_column(io::Table& table, const std::string& name, std::span<const Parameters> sources,
                auto quantity) {
  std::vector<double> values(sources.size());
  tbb::parallel_for(std::size_t{0}, sources.size(),
                    [&](std::size_t row) { values[row] = std::invoke(quantity, sources[row]); });
  table.add(name, std::move(values));
}

}  // namespace

const std::vector<Derived>& derived_quantities() {
  using Source = const Parameters&;
  static const std::vector<std::string> masses{"mass_1", "mass_2"};
  static const std::vector<std::string> spins{"mass_1", "mass_2", "a_1", "a_2", "tilt_1", "tilt_2"};
  static const std::vector<std::string> distant{"mass_1", "mass_2", "luminosity_distance"};
  static const std::vector<Derived> all{
      {"chirp_mass", chirp_mass, masses},
      {"mass_ratio", mass_ratio, masses},
      {"total_mass", [](Source s) { return s.mass_1 + s.mass_2; }, masses},
      {"symmetric_mass_ratio",
       [](Source s) { return s.mass_1 * s.mass_2 / std::pow(s.mass_1 + s.mass_2, 2); }, masses},
      {"chi_eff", chi_eff, spins},
      {"chi_p", chi_p, spins},
      {"redshift",
       [](Source s) { return planck15::redshift(s.luminosity_distance); },
       {"luminosity_distance"}},
      {"mass_1_source", [](Source s) { return s.mass_1 / stretch(s); }, distant},
      {"mass_2_source", [](Source s) { return s.mass_2 / stretch(s); }, distant},
      {"chirp_mass_source", [](Source s) { return chirp_mass(s) / stretch(s); }, distant},
      {"total_mass_source", [](Source s) { return (s.mass_1 + s.mass_2) / stretch(s); }, distant},
  };
  return all;
}

std::string with_unit(const std::string& name) {
  if (name == "luminosity_distance") return name + " (Mpc)";
  if (name == "geocent_time") return name + " (s)";
  if (name.ends_with("ratio") || name.starts_with("a_") || name.starts_with("chi_") || name == "redshift")
    return name;
  return name + (name.find("mass") != std::string::npos ? " (M☉)" : " (rad)");
}

std::optional<std::string> impossibility(std::string_view name, double value) {
  constexpr double pi = std::numbers::pi;
  constexpr double slack = 5e-3;  // For pi typed as 3.1416.
  if ((name == "mass_1" || name == "mass_2" || name == "chirp_mass") && (value < 1e-3 || value > 1e10))
    return "a mass must be positive, and in solar masses";
  if (name == "mass_ratio" && (value < 1e-4 || value > 1))
    return "the mass ratio is mass_2 / mass_1, above 0 and at most 1";
  if (name.starts_with("a_") && (value < 0 || value > 1)) return "a spin's size must be from 0 to 1";
  if ((name.starts_with("tilt_") || name == "theta_jn") && (value < -slack || value > pi + slack))
    return "it must be from 0 to pi radians";
  if (name == "dec" && std::abs(value) > pi / 2 + slack) return "it must be from -pi/2 to pi/2 radians";
  if (name == "luminosity_distance" && (value <= 0 || value > planck15::farthest))
    return "a distance must be positive, and at most a million Mpc";
  return std::nullopt;
}

io::Table to_table(std::span<const Parameters> sources) {
  io::Table table;
  for (const auto& [name, member] : parameter_fields) add_column(table, name, sources, member);
  for (const Derived& quantity : derived_quantities()) add_column(table, quantity.name, sources, quantity.of);
  return table;
}

io::Table with_derived(const io::Table& given) {
  const std::vector<Parameters> sources = to_sources(given, parameter_fields);
  io::Table table;
  for (const auto& [name, member] : parameter_fields)
    if (given.has(name)) add_column(table, name, sources, member);

  if (has_only_chirp_mass(given)) {
    for (const auto& [name, member] : waveform_fields.first<2>()) add_column(table, name, sources, member);
  }
  for (const Derived& quantity : derived_quantities()) {
    if (given.has(quantity.name))
      table.add(quantity.name, given.numbers(quantity.name));
    else if (has_all(table, quantity.needs))
      add_column(table, quantity.name, sources, quantity.of);
  }
  return table;
}

SourceTable read_sources(const std::filesystem::path& path, std::span<const ParameterField> fields,
                         const Waveform& waveform) {
  std::vector<std::string> needed;
  for (const ParameterField& field : fields.subspan(2)) {
    if (waveform.precesses() || !std::string_view(field.name).starts_with("phi_"))
      needed.emplace_back(field.name);
  }
  SourceTable input{io::read_table(path, needed)};
  if (!has_all(input.table, {"mass_1", "mass_2"}) && !has_only_chirp_mass(input.table))
    throw InputError(path.string() +
                     ": it needs the columns mass_1 and mass_2, or chirp_mass and mass_ratio");
  input.sources = to_sources(input.table, fields);
  for (Index row = 0; row < input.table.rows(); ++row) {
    if (!waveform.precesses() && is_precessing(input.sources[row]))
      throw InputError(
          input.table.where(row) +
          ": this approximant takes only aligned spins; give tilts of 0 or pi, or use IMRPhenomPv2");
  }
  return input;
}

}  // namespace orrery::app::gw
