#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <orrery/core/dtype.hpp>
#include <orrery/core/shape.hpp>

namespace orrery::cuda {

// The loaded function for each text, which defines it as `KERNEL(parameters) { ... }` and may use everything
// in `kernels/`. What is neither loaded yet nor in the cache on disk is compiled, many kernels at a time.
std::vector<void*> functions_for(std::span<const std::string> kernels);

// "float", "std::int64_t", ...
std::string_view type_name(Dtype dtype);

// Enough blocks for this many items. Throws beyond the limit of a grid.
unsigned count_blocks(Index items, Index per_block);

}  // namespace orrery::cuda
