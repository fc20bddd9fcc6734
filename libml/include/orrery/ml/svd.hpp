#pragma once

#include <functional>

#include <orrery/core/random.hpp>

namespace orrery {

// The leading right singular vectors of a matrix, as orthonormal columns, and their singular values.
struct SingularVectors {
  Tensor vectors;
  Tensor values;
};

// By random projection (Halko, Martinsson & Tropp 2011), for a matrix too tall to hold. `rows(i)` gives the
// i-th of its blocks, and is called twice for each. In float32, vectors whose values are under a thousandth
// of the first are only approximate.
SingularVectors randomised_svd(const std::function<Tensor(Index)>& rows, Index blocks, Index count,
                               const Key& key);

}  // namespace orrery
