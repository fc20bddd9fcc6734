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

// Whether at most one in a thousand of them is not.
bool outermost_are_stable(const LabelledSystems& data, const Features& features) {
  constexpr std::int64_t outermost = 2000;
  std::vector<std::pair<double, double>> labels;  // By offset, outermost first.
  labels.reserve(data.systems.size());
  for (std::size_t row = 0; row < data.systems.size(); ++row)
    labels.emplace_back(-features.offset(data.systems[row]), data.stable[row]);
  if (std::ssize(labels) < outermost) return false;
  std::ranges::nth_element(labels, labels.begin() + outermost);
  return std::count_if(labels.begin(), labels.begin() + outermost,
                       [](const auto& label) { return label.second == 0; }) <= outermost / 1000;
}

Coverage coverage_of(const LabelledSystems& data, const Features& features) {
  const std::span<const System> systems = data.systems;
  return {range_of(systems, &System::e),
          range_of(systems, &System::light_mass),
          range_of(systems, [&](const System& system) { return features.offset(system); }),
          range_of(systems, &System::e_planet),
          range_of(systems, &System::inclination),
          features.is_spatial && outermost_are_stable(data, features)};
}

Tensor targets_of(const LabelledSystems& data, const Recipe& recipe) {
  Tensors columns{tensor(data.stable)};
  if (!recipe.is_papers && !data.fraction.empty()) columns.push_back(tensor(data.fraction));
  return astype(stack(columns, 1), float32);
}

void choose_scaling(Model& model, const Tensor& inputs, const Recipe& recipe) {
  model.centre = recipe.is_papers ? zeros({inputs.size(1)}, float32) : mean(inputs, 0);
  const Tensor spread = recipe.is_papers ? ones({inputs.size(1)}, float32) : stddev(inputs, 0);
  model.scale = where(spread > 1e-6, spread, 1);  // mu may be constant.
}

nn::Mlp new_network(const Recipe& recipe, Index inputs, Index outputs, const Key& key) {
  std::vector<Index> widths(recipe.depth + 2, recipe.width);
  widths.front() = inputs;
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
  const Interval mu = range_of(systems, &System::light_mass);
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
  // Past these epochs a small set's noise is learnt. The labels of other planets than the paper's are
  // noisier.
  const Index rows = std::ssize(systems);
  const Index epochs = are_circular_and_prograde(systems) ? std::clamp<Index>(16'000 * batch / rows, 40, 120)
                                                          : std::clamp<Index>(1'000 * batch / rows, 25, 120);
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
  const Features features{!are_circular_and_prograde(data.systems), recipe.resonance};
  Model model{.features = features,
              .coverage = coverage_of(data, features),
              .horizon = horizon,
              .settings = settings()};
  const Key key(seed);
  const Tensor inputs = features.of(data.systems);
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
  model.network = new_network(recipe, features.count(), targets.size(1), key.fold("weights"));
  const auto rows_seen = static_cast<double>(recipe.epochs * split.train.rows());
  const Work work{6 * rows_seen * static_cast<double>(count_parameters(model.network)),
                  rows_seen / static_cast<double>(recipe.batch)};
  const History history = fit(model.network, loss, split.train, optimiser_of(recipe),
                              {.epochs = recipe.epochs,
                               .batch = recipe.batch,
                               .seed = seed,
                               .device = context != nullptr ? context->device_for(work) : Device::cpu,
                               .validation = split.held_out,
                               .checkpoint = checkpoint,
                               .on_progress = show});
  model.results = results_of(model.network, split, history);
  return model;
}

}  // namespace orrery::app::circumbinary
