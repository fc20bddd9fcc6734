#include "train/checkpoint.hpp"

#include <bit>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/model_file.hpp>

namespace orrery {

// FNV-1a over whole elements, with a shift so that their high bits count too. It tells data sets apart; it is
// no defence against one made to match.
std::string fingerprint(const Dataset& data) {
  constexpr Index rows_at_once = 1 << 14;
  std::uint64_t hash = 0xCBF29CE484222325;
  for_each_tensor(data, [&](const Tensor& column) {
    for (Index start = 0; start < data.rows(); start += rows_at_once) {
      for (const double value : slice(column, 0, start, start + rows_at_once).to_vector()) {
        hash = (hash ^ hash >> 32 ^ std::bit_cast<std::uint64_t>(value)) * 0x100000001B3;
      }
    }
  });
  return fmt::format("{} rows, hash {:016x}", data.rows(), hash);
}

void save_checkpoint(const std::string& path, const RunState& state, const RunIdentity& identity) {
  ModelFile file("checkpoint");
  for (const auto& [name, value] : identity.settings) file.set(name, value);
  file.add("state", state.current);
  file.add("best", state.best_weights);
  file.add("first_loss", scalar(identity.first_loss));
  file.add("train_loss", tensor(state.history.train_loss));
  file.add("validation_loss", tensor(state.history.validation_loss));
  file.save(path);
}

void load_checkpoint(const std::string& path, RunState& state, const RunIdentity& identity) {
  const ModelFile file = ModelFile::load(path, "checkpoint");
  const auto refuse = [&](std::string_view what, const auto& saved, const auto& asked) {
    throw InputError(fmt::format(
        "{}: this checkpoint is from another run: its {} is {}, not {}; remove it or choose another file",
        path, what, saved, asked));
  };
  for (const auto& [name, value] : identity.settings) {
    if (file.text(name) != value) refuse(name, file.text(name), value);
  }
  // Another processor rounds differently.
  const double first_loss = file.read("first_loss", scalar(0.0)).item();
  if (std::abs(first_loss - identity.first_loss) > 1e-5 * std::abs(first_loss)) {
    refuse("loss before training", first_loss, identity.first_loss);
  }
  state.current = file.read("state", state.current);
  History& history = state.history;
  history.steps = state.current.optimiser.step.item<Index>();
  history.train_loss = file.tensor("train_loss").to_vector();
  history.validation_loss = file.tensor("validation_loss").to_vector();
  if (history.validation_loss.empty()) return;
  history.best_epoch = std::ranges::min_element(history.validation_loss) - history.validation_loss.begin();
  if (file.has("best.0")) state.best_weights = file.read("best", state.current.weights);
}

}  // namespace orrery
