#pragma once

#include <map>

#include <orrery/ml/fit.hpp>

namespace orrery {

// What one training step changes.
struct StepState {
  Tensors weights;
  OptimiserState optimiser;
  // Over the rows of the current epoch so far.
  Tensor loss_sum;

  void fields(auto& visit) {
    visit("weights", weights);
    visit("optimiser", optimiser);
    visit("loss_sum", loss_sum);
  }
};

struct RunState {
  StepState current;
  Tensors best_weights;
  History history;
};

// What makes two runs the same run.
struct RunIdentity {
  std::map<std::string, std::string> settings;
  // The loss of the untrained model on the first rows stands for the loss function and the model, which are
  // code.
  double first_loss;
};

std::string fingerprint(const Dataset& data);

void save_checkpoint(const std::string& path, const RunState& state, const RunIdentity& identity);
// `state` gives the shapes that the file must have.
void load_checkpoint(const std::string& path, RunState& state, const RunIdentity& identity);

}  // namespace orrery
