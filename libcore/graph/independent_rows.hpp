#pragma once

#include <functional>

#include <orrery/core/tensor.hpp>

namespace orrery {

// Throws unless each row of the function's results depends only on that row of its inputs. For each tensor
// that it puts in `inner`, it returns the stride s such that element e belongs to row (e / s) % rows, or a
// number below 1 if there is none.
std::vector<Index> row_strides(const std::function<Tensors(const Tensors&, Tensors& inner)>& function,
                               const Tensors& inputs);

}  // namespace orrery
