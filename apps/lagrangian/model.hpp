#pragma once

#include <orrery/physics/machine.hpp>

#include "common/json.hpp"
#include "lagrangian/network.hpp"
#include "lagrangian/range.hpp"

namespace orrery::app::lagrangian {

// A trained network or a fitted machine, with what it was trained on.
struct Model {
  static Model load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  std::optional<physics::Machine> machine;
  Network network;  // Float64. Empty if there is a machine.
  // The network sees the context's columns divided by their scales.
  Names context;
  std::vector<double> context_scales;
  Range range;  // For a graph, of one site.
  Json settings;
  Json results;

  Range range_for(Index coordinates) const;
  // The states as the network takes them.
  States scaled(States states) const;
  // The columns f* that a table may leave out, since the recordings had no such force.
  Names idle_forces() const;
  // Can be compiled. Throws a RowError where a network's mass matrix is singular.
  Tensor accelerations(const States& states) const;
  // The same for any number of rows, in bounded memory.
  Tensor predict(const States& states) const;
  // The same, where an error names the line.
  Tensor predict(const StateTable& input) const;

  // These throw an InputError that names `source`.
  void require_coordinates(Index coordinates, const std::string& source) const;
  void require_known_forces(const std::string& source) const;
  // Both of those, and a warning if some of the states are outside the range.
  Index check_and_count_outside(const StateTable& input, const std::string& source) const;
  // What to make of a state in which this column of `packed` is outside the range.
  std::string explain_outside(Index column, Index coordinates) const;
};

}  // namespace orrery::app::lagrangian
