#pragma once

// Chosen second derivatives of each row, for less than the whole Hessian costs.

#include <functional>
#include <utility>

#include <orrery/core/tensor.hpp>

namespace orrery {

struct RowCurvatures {
  // For each input.
  Tensors gradient;
  // For each pair, [rows].
  Tensors products;
};

// The gradient of a row-wise function (<orrery/core/rowwise.hpp>), and u'Hw for each pair (u, w) of positions
// in `directions`. A direction has a tensor for each input that broadcasts to it; an undefined one is zero.
//
// It takes one sweep forwards for each direction and one backwards in all, where `row_hvp` takes both for
// each. A pair then costs a dot product at every nonlinear op. So it suits a Laplacian, or a few coordinates
// of a wide network. It can be compiled and differentiated.
RowCurvatures row_curvatures(const std::function<Tensor(const Tensors&)>& function, const Tensors& inputs,
                             const std::vector<Tensors>& directions,
                             const std::vector<std::pair<Index, Index>>& pairs);

}  // namespace orrery
