#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/nn/linear.hpp>

namespace orrery::nn {

Linear::Linear(Index inputs, Index outputs, const Key& key, Initialiser init, Dtype dtype) {
  if (inputs < 1 || outputs < 1) {
    throw InputError(
        fmt::format("Linear: {} inputs and {} outputs; both must be at least 1", inputs, outputs));
  }
  weight = init(key, inputs, outputs, dtype);
  bias = zeros({outputs}, dtype);
}

Tensor Linear::operator()(const Tensor& x) const {
  if (x.rank() == 0 || x.size(-1) != weight.size(0)) {
    throw Error(fmt::format("Linear: the layer takes {} features along the last axis, but the input is {}",
                            weight.size(0), to_string(x.shape())));
  }
  return matmul(astype(x, weight.dtype()), weight) + bias;
}

}  // namespace orrery::nn
