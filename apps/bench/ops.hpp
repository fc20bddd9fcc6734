#pragma once

#include <orrery/core/random.hpp>

#include "common/command.hpp"

namespace orrery::app::bench {

// Eager times of the ops whose names match `pattern`, in both precisions: the value on a 4 x 4 tensor, and
// the value with its gradient on a million elements. Each time is sampled for `seconds`.
Outcome time_ops(const std::string& pattern, const Key& key, double seconds, Device device);

}  // namespace orrery::app::bench
