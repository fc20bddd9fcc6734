#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/workspace.hpp"

namespace orrery::app {

// Many independent items, each of which gives one number.
struct Sweep {
  std::string label;  // For the progress display, and unique within the workspace.
  std::int64_t items = 0;
  std::int64_t smallest_chunk = 1;  // Enough items to keep every thread busy.
  // An item's number must not depend on the chunk that it comes in.
  std::function<std::vector<double>(std::int64_t first, std::int64_t count)> compute;
};

// Computes the items in chunks of a few seconds, and saves each chunk in the workspace. Chunks found there
// are not computed again. Without a workspace nothing is saved.
std::vector<double> run_sweep(const Sweep& sweep, const Workspace* workspace);

}  // namespace orrery::app
