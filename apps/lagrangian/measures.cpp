#include "lagrangian/measures.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "common/progress.hpp"

namespace orrery::app::lagrangian {
namespace {

constexpr Index test_states = 12'000;

// The loss of Cranmer's notebook: the mean absolute error, with the weights 1 + gamma.
double relativistic_loss(const Tensor& found, const States& states) {
  const Tensor weights = 1 + physics::RelativisticParticle<>::gamma(states["v"]);
  return (sum(weights * flatten(abs(found - states["a"]))) / sum(weights)).item();
}

}  // namespace

double relative_error(const Tensor& found, const Tensor& truth) {
  return (mean(abs(found - truth)) / mean(abs(truth))).item();
}

Trial Trial::of(const System& system, std::uint64_t seed) {
  if (system.experiment == Experiment::relativistic)
    return {{{"q", zeros({1, 1})}, {"v", full({1, 1}, -0.9)}, {"context", full({1, 1}, 20)}}, 1, 200};
  if (system.experiment == Experiment::wave) {
    const Tensor from_middle = wave.spacing * (expand_dims(arange(100), 0) - 50);
    return {{{"q", exp(-square(from_middle))}, {"v", zeros({1, 100})}}, 300, 300};
  }
  const Key key = Key(seed).fold("starts");
  return {{{"q", random::uniform(key.fold("q"), {40, 2}, -std::numbers::pi, std::numbers::pi)},
           {"v", random::uniform(key.fold("v"), {40, 2}, 0, 0.1)}},
          100,
          200};
}

Motion Trial::run(const Model& model, const std::string& label) const {
  constexpr double steps_per_second = 2'000;  // Some ten times what the true motion takes.
  const double error = model.results.has("error") ? model.results["error"].number() : 0;
  const double tolerance = std::clamp(1e-5 * error, RolloutOptions{}.tolerance, 1e-5);
  // A fifth-order method needs fewer steps at a looser tolerance, so a poor model's stiff runs are given up
  // sooner.
  const double allowance = std::pow(1e-10 / tolerance, 0.2);
  const RolloutOptions options{
      .tolerance = tolerance,
      .most_steps = static_cast<Index>(allowance * steps_per_second * std::max(duration, 10.0))};
  const Rollout rollout([&](const States& states) { return model.accelerations(states); }, coordinates(),
                        model.range_for(coordinates()), options);
  Progress progress(label, 100 * starts.rows());
  return rollout(starts, times(), [&](double runs) { progress.update(std::llround(100 * runs)); });
}

Motion Trial::run(const System& system) const {
  const Index columns = packed(starts).size(1);
  const Range unit_box{std::vector(columns, -1.0), std::vector(columns, 1.0)};
  const auto dynamics = [&](const States& states) { return system.accelerations(states); };
  return Rollout(dynamics, coordinates(), unit_box, {.tolerance = 1e-12})(starts, times());
}

Tensor energy_errors(const System& system, const Motion& motion) {
  const Index coordinates = (motion.states.size(2) - std::ssize(system.context())) / 2;
  const Tensor energies = reshape(system.energy(motion.flat(coordinates)), motion.states.shape().part(0, 2));
  const Tensor first = slice(energies, 1, 0, 1);
  if (system.experiment != Experiment::pendulum) return (energies - first) / abs(first);
  return (energies - first) / system.pendulum.potential(full({1, 2}, std::numbers::pi));
}

Json measure_errors(const Model& model, const System& system, std::uint64_t seed) {
  const Key key = Key(seed).fold("test");
  const States states = system.draw(test_states, key);
  const Tensor found = model.predict(states);
  Json results{{"error", relative_error(found, states["a"])}};
  if (system.experiment == Experiment::relativistic)
    return results.with({{"weighted_loss", relativistic_loss(found, states)}});
  if (system.experiment == Experiment::wave) return results;
  System faster = system;
  faster.max_speed = 10;
  const States wide = faster.draw(test_states, key.fold("wide"));
  return results.with({{"wide_error", relative_error(model.predict(wide), wide["a"])}});
}

Json measure_drift(const System& system, const Motion& motion) {
  std::vector<double> drifts = abs(select(energy_errors(system, motion), 1, -1)).to_vector();
  std::erase_if(drifts, [](double drift) { return std::isnan(drift); });
  const Json counts{{"runs", motion.states.size(0)}, {"failed_runs", motion.failures.size()}};
  if (drifts.empty()) return Json{{"drift", double{NAN}}}.with(counts);
  std::ranges::sort(drifts);
  const Json drift{{"drift", mean(tensor(drifts)).item()}};
  if (motion.states.size(0) == 1) return drift.with(counts);
  return drift
      .with({{"median_drift", (drifts[(drifts.size() - 1) / 2] + drifts[drifts.size() / 2]) / 2},
             {"worst_drift", drifts.back()}})
      .with(counts);
}

Grid measures_grid(const std::vector<Json::Member>& results) {
  const std::vector<std::pair<std::string, std::string>> titles{
      {"parameters", "Parameters"},
      {"error", "Acceleration error"},
      {"wide_error", "The same, to 10 rad/s"},
      {"weighted_loss", "Loss weighted by 1 + gamma"},
      {"drift", "Energy drift"},
      {"median_drift", "Median drift"},
      {"worst_drift", "Worst drift"},
      {"failed_runs", "Runs that broke down"}};
  Grid grid{{""}};
  for (const auto& [name, result] : results) grid.front().push_back(name);
  for (const auto& [key, title] : titles) {
    if (std::ranges::none_of(results, [&](const Json::Member& result) { return result.second.has(key); }))
      continue;
    grid.push_back({title});
    for (const auto& [name, result] : results) {
      const double value = result.has(key) ? result[key].number() : NAN;
      const bool is_count = key == "parameters" || key == "failed_runs";
      grid.back().push_back(std::isnan(value) ? "-"
                            : is_count        ? result[key].dump()
                                              : fmt::format("{:.1e}", value));
    }
  }
  return grid;
}

}  // namespace orrery::app::lagrangian
