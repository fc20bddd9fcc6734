#include <cmath>

#include <orrery/ml/nn/init.hpp>

namespace orrery::nn {
namespace {

// Both have variance gain / fan.
Tensor scaled_normal(const Key& key, const Shape& shape, double gain, Index fan, Dtype dtype) {
  return std::sqrt(gain / static_cast<double>(fan)) * random::normal(key, shape, dtype);
}

Tensor scaled_uniform(const Key& key, const Shape& shape, double gain, Index fan, Dtype dtype) {
  const double bound = std::sqrt(3 * gain / static_cast<double>(fan));
  return random::uniform(key, shape, -bound, bound, dtype);
}

}  // namespace

Tensor he_normal(const Key& key, Index inputs, Index outputs, Dtype dtype) {
  return scaled_normal(key, {inputs, outputs}, 2, inputs, dtype);
}

Tensor he_uniform(const Key& key, Index inputs, Index outputs, Dtype dtype) {
  return scaled_uniform(key, {inputs, outputs}, 2, inputs, dtype);
}

Tensor glorot_normal(const Key& key, Index inputs, Index outputs, Dtype dtype) {
  return scaled_normal(key, {inputs, outputs}, 2, inputs + outputs, dtype);
}

Tensor glorot_uniform(const Key& key, Index inputs, Index outputs, Dtype dtype) {
  return scaled_uniform(key, {inputs, outputs}, 2, inputs + outputs, dtype);
}

Tensor lecun_normal(const Key& key, Index inputs, Index outputs, Dtype dtype) {
  return scaled_normal(key, {inputs, outputs}, 1, inputs, dtype);
}

}  // namespace orrery::nn
