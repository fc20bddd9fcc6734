#include "circumbinary/prediction.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

namespace orrery::app::circumbinary {

const char* name_of(Method method) {
  constexpr std::array names{"network", "rule", "simulation"};
  return names.at(static_cast<std::size_t>(method));
}

Method choose_method(const Model& model, const System& system) {
  const Coverage& trained = model.coverage;
  if (!trained.e.contains(system.e) || !trained.mu.contains(system.light_mass())) return Method::simulation;
  const bool as_in_paper =
      system.e <= paper_most_e && system.light_mass() >= paper_least_mu && model.horizon == Horizon{};
  if (as_in_paper && std::abs(offset(system)) >= paper_envelope) return Method::rule;
  return trained.offset.contains(offset(system)) ? Method::network : Method::simulation;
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

Predictions predict(const Model& model, std::span<const System> systems, std::uint64_t seed,
                    const Workspace* workspace) {
  Predictions predictions;
  std::vector<System> for_network;
  std::vector<System> for_simulation;
  for (const System& system : systems) {
    const Method method = predictions.method.emplace_back(choose_method(model, system));
    if (method == Method::network) for_network.push_back(system);
    if (method == Method::simulation) for_simulation.push_back(system);
  }

  const std::vector<double> from_network = model.probabilities(for_network);
  const Simulation simulation{.horizon = model.horizon, .seed = seed, .labels_only = true};
  const std::vector<double> from_simulation =
      simulation.run(std::move(for_simulation), "Simulating what the model does not cover", workspace).stable;

  auto next_from_network = from_network.begin();
  auto next_from_simulation = from_simulation.begin();
  for (std::size_t row = 0; row < systems.size(); ++row) {
    switch (predictions.method[row]) {
      case Method::network: predictions.probability.push_back(*next_from_network++); break;
      case Method::rule: predictions.probability.push_back(offset(systems[row]) > 0 ? 1 : 0); break;
      case Method::simulation: predictions.probability.push_back(*next_from_simulation++); break;
    }
  }
  return predictions;
}

}  // namespace orrery::app::circumbinary
