#include "circumbinary/prediction.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <orrery/core/in_order.hpp>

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

io::Table Predictions::added_to(io::Table table) const {
  table.add("probability", probability).add("stable", stable());
  table.add_text("method", [&](Index row) { return name_of(method[row]); });
  return table;
}

void Tally::add(const Predictions& predictions) {
  stable +=
      std::ranges::count_if(predictions.probability, [](double probability) { return probability >= 0.5; });
  for (const Method method : predictions.method) ++by_method[static_cast<std::size_t>(method)];
}

Json Tally::methods() const {
  Json counts;
  for (const Method kind : {Method::network, Method::rule, Method::simulation})
    counts = counts.with({{name_of(kind), by_method[static_cast<std::size_t>(kind)]}});
  return counts;
}

std::string Tally::describe_methods() const {
  std::vector<std::string> parts;
  for (const auto& [name, count] : methods().members())
    parts.push_back(fmt::format("{} by {}", count.dump(), name));
  return fmt::to_string(fmt::join(parts, ", "));
}

Predictor Predictor::load(const std::filesystem::path& path, const Context& context) {
  const std::vector<Model> models = path.empty() ? builtin_models() : std::vector{Model::load(path)};
  return {models, models.front().horizon, context.seed, &context};
}

Predictor::Choice Predictor::choose(const System& system, std::int64_t periods) const {
  for (const Model& model : models) {
    if (model.horizon != Horizon{periods, horizon.phases}) continue;
    if (const Method method = method_of(model, system); method != Method::simulation) return {method, &model};
  }
  return {};
}

Predictor::Draft Predictor::draft(std::span<const System> systems,
                                  std::span<const std::int64_t> periods) const {
  Draft draft{{std::vector<double>(systems.size()), std::vector<Method>(systems.size())}};
  auto& [probabilities, methods] = draft.predictions;
  std::vector<std::vector<std::size_t>> rows_of(models.size());
  for (std::size_t row = 0; row < systems.size(); ++row) {
    const auto [method, model] = choose(systems[row], periods.empty() ? horizon.periods : periods[row]);
    methods[row] = method;
    if (method == Method::rule) {
      probabilities[row] = model->features.offset(systems[row]) > 0 ? 1 : 0;
    } else if (method == Method::network) {
      rows_of[model - models.data()].push_back(row);
    } else {
      draft.uncovered.systems.push_back(systems[row]);
      if (!periods.empty()) draft.uncovered.periods.push_back(periods[row]);
    }
  }
  for (std::size_t which = 0; which < models.size(); ++which) {
    const std::vector<std::size_t>& rows = rows_of[which];
    std::vector<System> some(rows.size());
    std::ranges::transform(rows, some.begin(), [&](std::size_t row) { return systems[row]; });
    const std::vector<double> answers = models[which].probabilities(some);
    for (std::size_t index = 0; index < rows.size(); ++index) probabilities[rows[index]] = answers[index];
  }
  return draft;
}

void Predictor::simulate_uncovered(std::span<Draft> drafts, const Workspace* workspace,
                                   const std::string& part) const {
  Simulation::Chunk all;
  for (Draft& draft : drafts) {
    const auto [systems, periods] = std::exchange(draft.uncovered, {});
    all.systems.insert(all.systems.end(), systems.begin(), systems.end());
    all.periods.insert(all.periods.end(), periods.begin(), periods.end());
  }
  if (all.systems.empty()) return;
  const Simulation simulation{.horizon = horizon, .seed = seed, .labels_only = true, .context = context};
  const std::string label = "Simulating what no model covers" + (part.empty() ? "" : " (" + part + ")");
  const std::vector<double> stable =
      simulation.run(std::move(all.systems), label, workspace, all.periods).stable;
  auto next = stable.begin();
  for (Draft& draft : drafts) {
    auto& [probabilities, methods] = draft.predictions;
    for (std::size_t row = 0; row < methods.size(); ++row)
      if (methods[row] == Method::simulation) probabilities[row] = *next++;
  }
}

Predictions Predictor::operator()(std::span<const System> systems, std::span<const std::int64_t> periods,
                                  const Workspace* workspace, const std::string& part) const {
  constexpr Index rows_at_once = 32768;
  std::vector<Draft> drafts;
  for_each_in_order((std::ssize(systems) + rows_at_once - 1) / rows_at_once, [&](Index piece) {
    const Index first = piece * rows_at_once;
    const Index count = std::min(rows_at_once, std::ssize(systems) - first);
    Draft some =
        draft(systems.subspan(first, count), periods.empty() ? periods : periods.subspan(first, count));
    return [&, some = std::move(some)]() mutable { drafts.push_back(std::move(some)); };
  });
  simulate_uncovered(drafts, workspace, part);
  Predictions all;
  for (const Draft& draft : drafts) {
    const auto& [probabilities, methods] = draft.predictions;
    all.probability.insert(all.probability.end(), probabilities.begin(), probabilities.end());
    all.method.insert(all.method.end(), methods.begin(), methods.end());
  }
  return all;
}

Json Predictor::settings() const {
  std::string all;
  for (const Model& model : models) all += model.settings.dump();
  return {{"model", fingerprint(all)}, {"seed", seed}};
}

}  // namespace orrery::app::circumbinary
