#pragma once

#include "lagrangian/states.hpp"

namespace orrery::app::lagrangian {

// Applied forces over time, joined by straight lines.
struct ForceHistory {
  // Reads the columns t and f*, which must cover 0 to `duration`. The `idle` ones may be left out.
  static ForceHistory read(const std::filesystem::path& path, Index coordinates, const Names& idle,
                           double duration);

  std::vector<double> times;
  Tensor forces;  // [times, n]

  // From times [rows, 1] to forces [rows, n]. Can be compiled.
  Tensor at(const Tensor& t) const;
};

}  // namespace orrery::app::lagrangian
