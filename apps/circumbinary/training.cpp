#include "circumbinary/training.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/fit.hpp>
#include <orrery/ml/losses.hpp>
#include <orrery/ml/metrics.hpp>

#include "common/progress.hpp"

namespace orrery::app::circumbinary {
namespace {

// Random draws stop a little short of the ends of their range, so it is widened by ten of their spacings.
template <class Value>
Interval range_of(std::span<const System> systems, Value value) {
  const auto [lowest, highest] = std::ranges::minmax(systems, {}, value);
  const double low = std::invoke(value, lowest);
  const double high = std::invoke(value, highest);
  const double margin = (high - low) * std::min(0.01, 10.0 / static_cast<double>(systems.size()));
  return {low - margin, high + margin};
}

Coverage coverage_of(std::span<const System> systems) {
  return {range_of(systems, &System::e), range_of(systems, &System::light_mass), range_of(systems, offset)};
}

Tensor targets_of(const LabelledSystems& data, const Recipe& recipe) {
  Tensors columns{tensor(data.stable)};
  if (!recipe.is_papers && !data.fraction.empty()) columns.push_back(tensor(data.fraction));
  return astype(stack(columns, 1), float32);
}

void choose_scaling(Model& model, const Tensor& inputs, const Recipe& recipe) {
  model.centre = recipe.is_papers ? zeros({feature_count}, float32) : mean(inputs, 0);
  const Tensor spread = recipe.is_papers ? ones({feature_count}, float32) : stddev(inputs, 0);
  model.scale = where(spread > 1e-6, spread, 1);  // mu may be constant.
}

nn::Mlp new_network(const Recipe& recipe, Index outputs, const Key& key) {
  std::vector<Index> widths(recipe.depth + 2, recipe.width);
  widths.front() = feature_count;
  widths.back() = outputs;
  return recipe.is_papers ? nn::Mlp(widths, relu, key, {.dropout = 0.2}) : nn::Mlp(widths, nn::silu, key);
}

Optimiser optimiser_of(const Recipe& recipe) {
  if (recipe.is_papers) return RmsProp{.rate = recipe.rate};
  return AdamW{.rate = one_cycle(recipe.rate)};
}

Json results_of(const nn::Mlp& network, const Split& split, const History& history) {
  Confusion held_out;
  constexpr Index rows_at_once = 4096;
  for (Index first = 0; first < split.held_out.rows(); first += rows_at_once) {
    const Dataset some = split.held_out.slice(first, first + rows_at_once);
    const std::vector<double> logits = select(network(some["inputs"]), 1, 0).to_vector();
    const std::vector<double> labels = select(some["targets"], 1, 0).to_vector();
    for (std::size_t row = 0; row < logits.size(); ++row) held_out.add(logits[row] >= 0, labels[row] == 1);
  }
  std::vector<Json> epochs;
  epochs.reserve(history.train_loss.size());
  for (std::size_t epoch = 0; epoch < history.train_loss.size(); ++epoch)
    epochs.push_back(
        {{"training_loss", history.train_loss[epoch]}, {"validation_loss", history.validation_loss[epoch]}});
  return {{"parameters", count_parameters(network)},  {"training_rows", split.train.rows()},
          {"validation_rows", split.held_out.rows()}, {"validation_accuracy", held_out.accuracy()},
          {"best_epoch", history.best_epoch + 1},     {"history", epochs}};
}

}  // namespace

Recipe Recipe::paper(std::span<const System> systems) {
  const Interval mu = coverage_of(systems).mu;
  return {.is_papers = true,
          .depth = 6,
          .width = mu.low == mu.high ? 24 : 48,
          .epochs = 100,
          .batch = 128,
          .rate = 1e-3,
          .validation_share = 0.25};
}

Recipe Recipe::orrery(std::span<const System> systems) {
  constexpr Index batch = 512;
  constexpr Index steps = 16'000;
  // Past 120 epochs a small set's noise is learnt.
  const Index epochs = std::clamp<Index>(steps * batch / std::ssize(systems), 40, 120);
  return {.depth = 4, .width = 64, .epochs = epochs, .batch = batch, .rate = 1e-2, .validation_share = 0.1};
}

Json Recipe::to_json() const {
  return {{"recipe", is_papers ? "paper" : "orrery"},
          {"depth", depth},
          {"width", width},
          {"epochs", epochs},
          {"batch", batch},
          {"rate", rate},
          {"validation", validation_share},
          {"resonance", name_of(resonance)}};
}

Json Training::settings() const { return recipe.to_json().with(horizon.to_json()).with({{"seed", seed}}); }

Model Training::run(const LabelledSystems& data, const std::string& label,
                    const std::filesystem::path& checkpoint) const {
  Model model{.resonance = recipe.resonance,
              .coverage = coverage_of(data.systems),
              .horizon = horizon,
              .settings = settings()};
  const Key key(seed);
  const Tensor inputs = features(data.systems, recipe.resonance);
  const Tensor targets = targets_of(data, recipe);
  choose_scaling(model, inputs, recipe);
  const Split split = random_split({{"inputs", (inputs - model.centre) / model.scale}, {"targets", targets}},
                                   recipe.validation_share, key.fold("split"));
  if (split.train.rows() == 0 || split.held_out.rows() == 0)
    throw InputError(fmt::format("{} systems are too few to train on some and hold out a share of {}",
                                 data.systems.size(), recipe.validation_share));

  std::optional<Progress> progress;
  const auto show = [&](const FitProgress& now) {
    if (!progress) progress.emplace(label, now.steps);
    progress->update(now.step, fmt::format("loss {:.4f}", now.loss));
    return true;
  };
  const auto loss = [](const nn::Mlp& network, const Batch& batch) {
    return binary_cross_entropy_with_logits(network(batch["inputs"], batch.key), batch["targets"]);
  };
  model.network = new_network(recipe, targets.size(1), key.fold("weights"));
  const History history = fit(model.network, loss, split.train, optimiser_of(recipe),
                              {.epochs = recipe.epochs,
                               .batch = recipe.batch,
                               .seed = seed,
                               .validation = split.held_out,
                               .checkpoint = checkpoint,
                               .on_progress = show});
  model.results = results_of(model.network, split, history);
  return model;
}

}  // namespace orrery::app::circumbinary
