#pragma once

#include <orrery/ml/nn/init.hpp>

namespace orrery::nn {

// x weight + bias, along the last axis of x, which is first converted to the layer's dtype.
struct Linear {
  Linear() = default;
  // The bias starts at zero.
  Linear(Index inputs, Index outputs, const Key& key, Initialiser init = glorot_uniform,
         Dtype dtype = float32);

  Tensor operator()(const Tensor& x) const;

  void fields(auto& visit) {
    visit("weight", weight);
    visit("bias", bias);
  }

  Tensor weight;  // [inputs, outputs]
  Tensor bias;    // [outputs]
};

}  // namespace orrery::nn
