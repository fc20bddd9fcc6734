#pragma once

#include <orrery/core/random.hpp>

namespace orrery::nn {

// Draws a weight matrix [inputs, outputs].
using Initialiser = Tensor (*)(const Key& key, Index inputs, Index outputs, Dtype dtype);

// Variance 2 / inputs, for activations like ReLU (He et al. 2015).
Tensor he_normal(const Key& key, Index inputs, Index outputs, Dtype dtype);
Tensor he_uniform(const Key& key, Index inputs, Index outputs, Dtype dtype);
// Variance 2 / (inputs + outputs) (Glorot and Bengio 2010).
Tensor glorot_normal(const Key& key, Index inputs, Index outputs, Dtype dtype);
Tensor glorot_uniform(const Key& key, Index inputs, Index outputs, Dtype dtype);
// Variance 1 / inputs (LeCun et al. 1998).
Tensor lecun_normal(const Key& key, Index inputs, Index outputs, Dtype dtype);

}  // namespace orrery::nn
