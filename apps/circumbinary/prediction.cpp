#include "circumbinary/prediction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

namespace orrery::app::circumbinary {
namespace {

Method method_of(const Model& model, const System& system) {
  const Coverage& trained = model.coverage;
  if (!trained.contains_but_for_offset(system)) return Method::simulation;
  const double offset = model.features.offset(system);
  const bool as_in_paper = !model.features.is_spatial && system.e <= paper_most_e &&
                           system.light_mass() >= paper_least_mu && model.horizon == Horizon{};
  if (as_in_paper && std::abs(offset) >= paper_envelope) return Method::rule;
  // Beside a light companion, even so wide an orbit may come near enough for an encounter.
  const bool keeps_clear = system.pericentre() > 2 + system.e;
  if (trained.is_stable_beyond && keeps_clear && offset > std::max(0.0, trained.offset.high))
    return Method::rule;
  return trained.offset.contains(offset) ? Method::network : Method::simulation;
}

}  // namespace

const char* name_of(Method method) {
  constexpr std::array names{"rule", "network", "simulation"};
  return names.at(static_cast<std::size_t>(method));
}

std::vector<bool> Predictions::stable() const {
  std::vector<bool> labels(probability.size());
  for (std::size_t row = 0; row < labels.size(); ++row) labels[row] = probability[row] >= 0.5;
  return labels;
}

Json Predictions::count_methods() const {
  Json counts;
  for (const Method kind : {Method::network, Method::rule, Method::simulation})
    counts = counts.with({{name_of(kind), std::ranges::count(method, kind)}});
  return counts;
}

std::string Predictions::describe_methods() const {
  std::vector<std::string> parts;
  for (const auto& [name, count] : count_methods().members())
    parts.push_back(fmt::format("{} by {}", count.dump(), name));
  return fmt::to_string(fmt::join(parts, ", "));
}

Predictor Predictor::load(const std::filesystem::path& path, const Context& context) {
  const std::vector<Model> models = path.empty() ? builtin_models() : std::vector{load_model(path)};
  return {models, models.front().horizon, context.seed, &context};
}

Predictor::Choice Predictor::choose(const System& system, std::int64_t periods) const {
  for (const Model& model : models) {
    if (model.horizon != Horizon{periods, horizon.phases}) continue;
    if (const Method method = method_of(model, system); method != Method::simulation) return {method, &model};
  }
  return {};
}

Predictions Predictor::operator()(std::span<const System> systems, std::span<const std::int64_t> periods,
                                  const Workspace* workspace, const std::string& part) const {
  Predictions predictions{.probability = std::vector<double>(systems.size())};
  std::map<const Model*, std::vector<std::size_t>> rows_of;  // Those of no model are simulated.
  for (std::size_t row = 0; row < systems.size(); ++row) {
    const auto [method, model] = choose(systems[row], periods.empty() ? horizon.periods : periods[row]);
    predictions.method.push_back(method);
    if (method == Method::rule)
      predictions.probability[row] = model->features.offset(systems[row]) > 0 ? 1 : 0;
    else
      rows_of[model].push_back(row);
  }

  const Simulation simulation{.horizon = horizon, .seed = seed, .labels_only = true, .context = context};
  const std::string label = "Simulating what no model covers" + (part.empty() ? "" : " (" + part + ")");
  for (const auto& [model, rows] : rows_of) {
    std::vector<System> some;
    std::vector<std::int64_t> their_periods;
    for (const std::size_t row : rows) {
      some.push_back(systems[row]);
      if (!periods.empty()) their_periods.push_back(periods[row]);
    }
    const std::vector<double> answers = model != nullptr
                                            ? model->probabilities(some)
                                            : simulation.run(some, label, workspace, their_periods).stable;
    for (std::size_t index = 0; index < rows.size(); ++index)
      predictions.probability[rows[index]] = answers[index];
  }
  return predictions;
}

Json Predictor::settings() const {
  std::string all;
  for (const Model& model : models) all += model.settings.dump();
  return {{"model", fingerprint(all)}, {"seed", seed}};
}

}  // namespace orrery::app::circumbinary
