#pragma once

#include <span>
#include <string>
#include <vector>

#include "circumbinary/system_table.hpp"

namespace orrery::app::circumbinary {

// Beyond this offset from the Holman-Wiegert line the paper uses no network.
inline constexpr double paper_envelope = 0.2;

// The ranges that the paper draws from.
inline constexpr double paper_most_e = 0.99;
inline constexpr double paper_least_mu = 0.1;

double holman_wiegert_limit(const System& system);
double quarles_limit(const System& system);  // Fit 2.

// A smooth guess at the smallest stable a: Holman and Wiegert's for the paper's planets, and Georgakarakos's
// polynomial, refitted, for eccentric or inclined ones.
double boundary(const System& system);
inline double offset(const System& system) { return system.a / boundary(system) - 1; }
System at_offset(System system, double offset);

bool are_circular_and_prograde(std::span<const System> systems);

// The columns e, mu and a.
io::Table to_table(std::span<const System> systems);
// Of the numbers that tell them apart: three each, or five.
std::string fingerprint_of(std::span<const System> systems);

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
