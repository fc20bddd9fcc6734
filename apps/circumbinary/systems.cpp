#include "circumbinary/systems.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/philox.hpp>
#include <orrery/physics/stability_criteria.hpp>

#include "common/progress.hpp"

namespace orrery::app::circumbinary {
namespace {

void require_zero(const io::Table& table, const char* column, const char* supported) {
  if (!table.has(column)) return;
  const std::vector<double> values = table.numbers(column);
  for (Index row = 0; row < table.rows(); ++row)
    if (values[row] != 0)
      table.reject(
          row, column,
          fmt::format("it is {}, but only {} are supported, for which it is 0", values[row], supported));
}

}  // namespace

double offset(const System& system) {
  return system.a / physics::holman_wiegert(system.e, system.light_mass()) - 1;
}

System system_at_offset(double e, double mu, double offset) {
  System system{.e = e, .mu = mu};
  system.a = physics::holman_wiegert(e, system.light_mass()) * (1 + offset);
  return system;
}

void Population::declare(Options& options) {
  options.number("--mu", mu, {0, 1}, "Give every drawn binary this mass share (default 0.1 to 0.5)");
  options.number("--envelope", envelope, {0, 0.99}, "Draw a within this share of the Holman-Wiegert line");
}

std::vector<System> Population::draw(std::int64_t count, std::uint64_t seed) const {
  std::vector<System> systems;
  systems.reserve(count);
  for (std::int64_t item = 0; item < count; ++item) {
    const auto uniform = [&](std::uint64_t purpose, double low, double high) {
      return std::lerp(low, high, unit_interval(philox(seed, item, purpose)[0]));
    };
    systems.push_back(system_at_offset(uniform(0, 0, paper_most_e),
                                       mu.value_or(uniform(1, paper_least_mu, 0.5)),
                                       uniform(2, -envelope, envelope)));
  }
  return systems;
}

SystemTable read_systems(const std::filesystem::path& path) {
  SystemTable input{io::read_table(path, {"e", "mu", "a"})};
  const io::Table& table = input.table;
  require_zero(table, "e_planet", "planets that start on circular orbits");
  require_zero(table, "inclination", "planets in the binary's plane");

  const std::vector<double> e = table.numbers("e");
  const std::vector<double> mu = table.numbers("mu");
  const std::vector<double> a = table.numbers("a");
  input.systems.reserve(table.rows());
  for (Index row = 0; row < table.rows(); ++row) {
    input.systems.push_back({.e = e[row], .mu = mu[row], .a = a[row]});
    if (const auto fault = physics::find_fault(input.systems.back()))
      table.reject(row, fault->parameter, "it " + fault->cause);
  }
  if (const auto heavy = std::ranges::find_if(mu, [](double share) { return share > 0.5; });
      heavy != mu.end())
    note(fmt::format("{}: {}", table.where(heavy - mu.begin()), heavier_star_note));
  return input;
}

io::Table to_table(std::span<const System> systems) {
  const auto column = [&](double System::* member) {
    std::vector<double> values(systems.size());
    std::ranges::transform(systems, values.begin(), member);
    return values;
  };
  io::Table table;
  table.add("e", column(&System::e)).add("mu", column(&System::mu)).add("a", column(&System::a));
  return table;
}

LabelledSystems labelled_systems(const SystemTable& input) {
  const io::Table& table = input.table;
  LabelledSystems labelled{input.systems};
  if (table.has("fraction_stable")) {
    labelled.fraction = table.numbers("fraction_stable");
    for (Index row = 0; row < table.rows(); ++row) {
      const double share = labelled.fraction[row];
      if (share < 0 || share > 1)
        table.reject(row, "fraction_stable", fmt::format("it is {}, but a share is from 0 to 1", share));
      labelled.stable.push_back(share == 1 ? 1 : 0);
    }
  }
  if (table.has("stable") || labelled.fraction.empty()) labelled.stable = table.numbers("stable");
  for (Index row = 0; row < table.rows(); ++row)
    if (const double label = labelled.stable[row]; label != 0 && label != 1)
      table.reject(row, "stable", fmt::format("it is {}, but a label is 0 or 1", label));
  return labelled;
}

io::Table with_labels(io::Table table, const LabelledSystems& labelled) {
  if (!labelled.fraction.empty()) table.add("fraction_stable", labelled.fraction);
  table.add("stable", labelled.stable);
  return table;
}

}  // namespace orrery::app::circumbinary
