#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/workspace.hpp"

namespace orrery::app {

// Many independent items, each of which gives `width` numbers.
struct Sweep {
  std::string label;  // For the progress display, and unique within the workspace.
  std::int64_t items = 0;
  std::int64_t smallest_chunk = 1;  // Enough items to keep every thread busy.
  // The numbers of one item after another. They must not depend on the chunk that the item comes in.
  std::function<std::vector<double>(std::int64_t first, std::int64_t count)> compute;
  std::int64_t width = 1;
};

// Computes the items in chunks of a few seconds, and saves them in the workspace. What is found there is not
// computed again. Without a workspace nothing is saved.
//
// Under MPI every rank must call it. Each takes another chunk whenever it is free, only the first touches
// files, and all get the result.
std::vector<double> run_sweep(const Sweep& sweep, const Workspace* workspace);

// The same in bounded memory. Once all the items are saved, the first rank hands them to `consume` in order,
// some at a time.
void run_sweep(const Sweep& sweep, const Workspace& workspace,
               const std::function<void(std::int64_t first, std::span<const double> values)>& consume);

}  // namespace orrery::app
