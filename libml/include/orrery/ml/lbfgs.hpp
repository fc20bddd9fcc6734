#pragma once

#include <orrery/ml/flat_model.hpp>

namespace orrery {

struct LbfgsOptions {
  Index iterations = 500;
  // How many past steps shape the next.
  Index memory = 20;
  // Ends the run once no element of the gradient is larger. It also ends when no step helps.
  double gradient_tolerance = 1e-12;
  // After each iteration. Returning false saves the checkpoint and stops.
  std::function<bool(Index iteration, double loss)> on_progress;
  // As for `fit`.
  std::string checkpoint;
  double checkpoint_seconds = 10;
};

std::vector<double> lbfgs_tensors(Tensors& weights, const FlatFunction& loss, const Dataset& data,
                                  const LbfgsOptions& options);

// Lowers a smooth `loss(model, batch)` on the whole of `data` at once, by limited-memory BFGS (Liu and
// Nocedal 1989). The model may be any tree, and is best float64. Returns the loss after each iteration.
template <class Model, class Loss>
std::vector<double> lbfgs(Model& model, const Loss& loss, const Dataset& data,
                          const LbfgsOptions& options = {}) {
  return train_as_tensors(model, loss, [&](Tensors& weights, const FlatFunction& flat) {
    return lbfgs_tensors(weights, flat, data, options);
  });
}

}  // namespace orrery
