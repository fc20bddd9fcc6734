#include "circumbinary/systems.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/physics/stability_criteria.hpp>

#include "common/workspace.hpp"

namespace orrery::app::circumbinary {

double holman_wiegert_limit(const System& system) {
  return physics::holman_wiegert(system.e, system.light_mass());
}

double quarles_limit(const System& system) { return physics::quarles_fit2(system.e, system.light_mass()); }

double boundary(const System& system) {
  return system.is_circular_and_prograde() ? holman_wiegert_limit(system)
                                           : physics::georgakarakos_refitted(system);
}

System at_offset(System system, double offset) {
  system.a = boundary(system) * (1 + offset);
  return system;
}

bool are_circular_and_prograde(std::span<const System> systems) {
  return std::ranges::all_of(systems, &System::is_circular_and_prograde);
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

std::string fingerprint_of(std::span<const System> systems) {
  if (!are_circular_and_prograde(systems)) return fingerprint(systems);
  std::vector<double> numbers;
  for (const System& system : systems) numbers.insert(numbers.end(), {system.e, system.mu, system.a});
  return fingerprint(numbers);
}

LabelledSystems labelled_systems(const SystemTable& input) {
  const io::Table& table = input.table;
  LabelledSystems labelled{input.systems()};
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
