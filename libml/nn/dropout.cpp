#include <cmath>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/nn/dropout.hpp>

namespace orrery::nn {

Tensor dropout(const Tensor& x, double rate, const std::optional<Key>& key) {
  if (std::isnan(rate) || rate < 0 || rate >= 1)
    throw InputError(fmt::format("dropout: the rate is {}; it must be in [0, 1)", rate));
  if (!key || rate == 0) return x;
  return x * where(random::coarse_bernoulli(*key, x.shape(), rate), 0, full({}, 1 / (1 - rate), x.dtype()));
}

}  // namespace orrery::nn
