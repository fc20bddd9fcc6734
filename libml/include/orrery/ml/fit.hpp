#pragma once

#include <functional>

#include <orrery/ml/flat_model.hpp>
#include <orrery/ml/optimisers.hpp>

namespace orrery {

// One loss for each finished epoch. The training loss is the mean over the epoch's batches, dropout and all.
struct History {
  std::vector<double> train_loss;
  std::vector<double> validation_loss;
  // Counted from 0: the epoch with the lowest validation loss, or -1.
  Index best_epoch = -1;
  Index steps = 0;
  // False if `on_progress` stopped the run.
  bool finished = false;
};

struct FitProgress {
  Index step;
  Index steps;
  // The share of the run that is over, by its steps or by the clock.
  double done;
  // The mean training loss of the current epoch so far.
  double loss;
  bool ends_epoch;
  const History& history;
};

struct FitOptions {
  Index epochs = 100;
  Index batch = 128;
  // For the order of the rows and for `Batch::key`.
  std::uint64_t seed = 0;
  // If positive, the run ends after this many seconds at the latest: whenever the steps fall behind the
  // clock, the rate's schedule skips ahead. The result then depends on the machine's speed.
  double seconds = 0;
  // Where the steps run; a model that is already on the GPU trains there. It comes back where it was.
  Device device = Device::cpu;

  // If it has rows, the model ends with the weights of its best epoch, unless `keep_best` is off.
  Dataset validation;
  bool keep_best = true;
  // Stop after this many epochs without a new best; 0 never does.
  Index patience = 0;

  // Limits on the gradient's joint norm and on each of its elements; 0 sets none.
  double clip_norm = 0;
  double clip_value = 0;

  // A .safetensors file, written at the start, at intervals and at the end. If it exists the run continues
  // from it, bit for bit; if it is from another run, `fit` throws and leaves it alone.
  std::string checkpoint;
  double checkpoint_seconds = 10;

  // Called several times a second and after each epoch. Returning false saves the checkpoint and stops.
  std::function<bool(const FitProgress&)> on_progress;
};

// For `on_progress`: a line on standard error for each epoch.
bool print_progress(const FitProgress& progress);

// The loss or the weights stopped being finite. The model is left as it was given, and the checkpoint as it
// last was.
class TrainingDiverged : public Error {
 public:
  using Error::Error;
};

// The rows to train on: a data set, or a function that makes one for each epoch, as a simulator can. Each
// must have the shapes of the first, and depend only on the epoch, which counts from 0.
class TrainingData {
 public:
  TrainingData(const Dataset& rows) : at_([rows](Index) { return rows; }), is_fixed_(true) {}
  TrainingData(std::initializer_list<std::pair<std::string, Tensor>> columns)
      : TrainingData(Dataset(columns)) {}
  template <std::invocable<Index> Function>
  TrainingData(Function make) : at_(std::move(make)) {}

  Dataset at(Index epoch) const { return at_(epoch); }
  bool is_fixed() const { return is_fixed_; }

 private:
  std::function<Dataset(Index)> at_;
  bool is_fixed_ = false;
};

History fit_tensors(Tensors& weights, const FlatFunction& loss, const TrainingData& data,
                    const Optimiser& optimiser, const FitOptions& options);

// Trains every real tensor of `model`, which may be any tree, to lower `loss(model, batch)`: a mean over the
// batch's rows. Choosing the rows, the loss, its gradient and the update are compiled together as one step. A
// tensor of the model that the loss assigns to, such as a running mean, keeps that value and is not trained.
template <class Model, class Loss>
History fit(Model& model, const Loss& loss, const TrainingData& data, const Optimiser& optimiser,
            const FitOptions& options = {}) {
  return train_as_tensors(model, loss, [&](Tensors& weights, const FlatFunction& flat) {
    return fit_tensors(weights, flat, data, optimiser, options);
  });
}

}  // namespace orrery
