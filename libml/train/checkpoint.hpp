#pragma once

#include <chrono>
#include <map>

#include <orrery/ml/dataset.hpp>
#include <orrery/ml/model_file.hpp>

namespace orrery {

// The file from which one run of training can continue. Only the first rank touches it.
class Checkpoint {
 public:
  using Settings = std::map<std::string, std::string>;

  // The settings tell this run from others. So does `first_loss`, that of the untrained model on the first
  // rows, which stands for the model and the loss function.
  Checkpoint(std::string path, double seconds_apart, double first_loss, Settings settings);

  // Nothing if there is no file yet. Throws if it is from another run.
  std::optional<ModelFile> load() const;

  // A file with the run's identity, to which the caller adds its state.
  ModelFile start() const;
  void save(const ModelFile& file);
  bool is_due() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::string path_;
  double seconds_apart_;
  double first_loss_;
  Settings settings_;
  Clock::time_point last_save_ = Clock::now();
};

std::string fingerprint(const Dataset& data);

}  // namespace orrery
