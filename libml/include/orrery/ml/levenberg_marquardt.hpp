#pragma once

// Least squares for small models, which it fits far more closely than Adam can. A step takes
// time in proportion to rows x weights^2, and memory to weights^2.

#include <orrery/ml/flat_model.hpp>

namespace orrery {

struct LeastSquaresProgress {
  Index iteration = 0;
  // The mean squared residual on the rows that judged the last step.
  double loss = 0;
  double damping = 0;
};

struct LeastSquaresOptions {
  Index iterations = 200;
  // Each step is fitted to this many fresh rows and judged on as many again. 0 takes 1.5 for each weight, and
  // at least 512. Data with no more than twice this many rows is used whole, and then the run ends early once
  // no step helps.
  Index rows_per_step = 0;
  // Bends each step along the curvature of the residuals (Transtrum and Sethna 2012).
  bool geodesic = true;
  std::uint64_t seed = 0;

  // As for `fit`.
  std::string checkpoint;
  double checkpoint_seconds = 10;
  // After each iteration. Returning false saves the checkpoint and stops.
  std::function<bool(const LeastSquaresProgress&)> on_progress;
};

std::vector<double> levenberg_marquardt_tensors(Tensors& weights, const FlatFunction& residuals,
                                                const Dataset& data, const LeastSquaresOptions& options);

// Lowers the mean square of `residuals(model, batch)` [rows, ...], each row of which depends on that row of
// the batch alone. The model, which may be any tree, should be float64 and have at most 20,000 weights.
// Returns the loss after each iteration.
template <class Model, class Residuals>
std::vector<double> levenberg_marquardt(Model& model, const Residuals& residuals, const Dataset& data,
                                        const LeastSquaresOptions& options = {}) {
  return train_as_tensors(model, residuals, [&](Tensors& weights, const FlatFunction& flat) {
    return levenberg_marquardt_tensors(weights, flat, data, options);
  });
}

}  // namespace orrery
