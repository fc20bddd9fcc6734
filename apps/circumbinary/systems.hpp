#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <orrery/core/io/table.hpp>
#include <orrery/physics/circumbinary.hpp>

#include "common/options.hpp"

namespace orrery::app::circumbinary {

using System = physics::Circumbinary;

// Beyond this offset from the Holman-Wiegert line the paper uses no network.
inline constexpr double paper_envelope = 0.2;

// The ranges that the paper draws from.
inline constexpr double paper_most_e = 0.99;
inline constexpr double paper_least_mu = 0.1;

// Said once, in case a ratio of masses was given by mistake.
inline constexpr const char* heavier_star_note =
    "a mu above 0.5 is taken as the heavier star's share of the total mass. For a mass ratio q, give q / (1 "
    "+ q)";

// a / a_HW - 1, where a_HW is the Holman-Wiegert line.
double offset(const System& system);
System system_at_offset(double e, double mu, double offset);

// Systems drawn uniformly in e, mu and offset, as in the paper.
struct Population {
  static constexpr Options::Range draws_range{1, 5e7};

  std::optional<double> mu;
  double envelope = paper_envelope;

  void declare(Options& options);
  std::vector<System> draw(std::int64_t count, std::uint64_t seed) const;
};

// A user's table, and the systems in its columns e, mu and a.
struct SystemTable {
  io::Table table;
  std::vector<System> systems;
};
SystemTable read_systems(const std::filesystem::path& path);

// The columns e, mu and a.
io::Table to_table(std::span<const System> systems);

// Systems and what became of them.
struct LabelledSystems {
  std::vector<System> systems;
  std::vector<double> stable;    // 1 if every orbit survived, and otherwise 0.
  std::vector<double> fraction;  // The share that survived. Empty if only the labels are known.
};

// Takes the labels from the column stable or, without one, from fraction_stable.
LabelledSystems labelled_systems(const SystemTable& input);

// Appends fraction_stable, if it is known, and stable.
io::Table with_labels(io::Table table, const LabelledSystems& labelled);

}  // namespace orrery::app::circumbinary
