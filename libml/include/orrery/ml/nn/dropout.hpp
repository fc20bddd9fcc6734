#pragma once

#include <optional>

#include <orrery/core/random.hpp>

namespace orrery::nn {

// Zeroes each element with probability `rate` and scales the others so that the mean is kept. Without a key,
// as outside training, it returns x.
Tensor dropout(const Tensor& x, double rate, const std::optional<Key>& key);

}  // namespace orrery::nn
