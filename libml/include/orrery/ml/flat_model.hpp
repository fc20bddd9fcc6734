#pragma once

// The optimisers work on lists of tensors; this lets them take any model.

#include <functional>

#include <orrery/core/tree.hpp>
#include <orrery/ml/dataset.hpp>

namespace orrery {

// A loss or residuals, as a function of a model's tensors. It may assign to some, such as running statistics.
using FlatFunction = std::function<Tensor(Tensors& weights, const Batch& batch)>;

// Calls `train(weights, flat_function)`. The model takes the new weights unless that throws.
template <class Model, class Function, class Train>
auto train_as_tensors(Model& model, const Function& function, Train train) {
  Tensors weights = tensors_of(model);
  auto result = train(weights, FlatFunction([&](Tensors& tensors, const Batch& batch) {
                        Model current = with_tensors(model, tensors);
                        Tensor value = function(current, batch);
                        tensors = tensors_of(current);
                        return value;
                      }));
  model = with_tensors(model, weights);
  return result;
}

// The number of real elements in a model, without running statistics: the tensors named running_*.
template <class Model>
Index count_parameters(const Model& model) {
  Index count = 0;
  for_each_tensor(model, [&](const Tensor& x, const TreePath& path) {
    if (is_floating(x.dtype()) && !path.name.starts_with("running_")) count += x.size();
  });
  return count;
}

}  // namespace orrery
