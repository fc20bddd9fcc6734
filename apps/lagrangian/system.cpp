#include "lagrangian/system.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/physics/euler_lagrange.hpp>

namespace orrery::app::lagrangian {
namespace {

using std::numbers::pi;

// Calls `use` with the library's form of the system.
template <class Use>
Tensor with_equations(const System& system, const States& states, const Use& use) {
  if (system.experiment == Experiment::pendulum) return use(system.pendulum);
  if (system.experiment == Experiment::wave) return use(wave);
  return use(physics::RelativisticParticle<Tensor>{select(states["context"], 1, 0)});
}

States draw_unlabelled(const System& system, const Shape& shape, const Key& key) {
  const auto uniform = [&](const char* name, double most) {
    return std::pair<std::string, Tensor>{name, random::uniform(key.fold(name), shape, -most, most)};
  };
  if (system.experiment == Experiment::wave) return {uniform("q", 1.5), uniform("v", 1.5)};
  if (system.experiment == Experiment::relativistic) {
    // As in Cranmer's notebook, the speeds crowd towards that of light.
    return {uniform("q", 10),
            {"v", 0.99999 * tanh(2 * random::normal(key.fold("v"), shape))},
            {"context", 10 * random::normal(key.fold("g"), shape)}};
  }
  States states{uniform("q", pi), uniform("v", system.max_speed)};
  if (system.max_force > 0) states.set("f", uniform("f", system.max_force).second);
  return states;
}

}  // namespace

const Names& System::names() {
  static const Names all{"pendulum", "relativistic", "wave"};
  return all;
}

System System::named(const std::string& name) {
  const auto found = std::ranges::find(names(), name);
  if (found == names().end()) throw InputError(fmt::format("there is no system \"{}\"", name));
  return {static_cast<Experiment>(found - names().begin())};
}

std::string System::name() const { return names()[static_cast<std::size_t>(experiment)]; }

Json System::to_json() const {
  Json json{{"name", name()}};
  if (experiment == Experiment::relativistic) return json;
  if (experiment == Experiment::wave) return json.with({{"sites", sites}});
  return json.with({{"gravity", pendulum.g},
                    {"mass1", pendulum.mass1},
                    {"mass2", pendulum.mass2},
                    {"length1", pendulum.length1},
                    {"length2", pendulum.length2},
                    {"max-speed", max_speed},
                    {"max-force", max_force}});
}

System System::from_json(const Json& json) {
  System system = named(json["name"].text());
  const auto number = [&](const char* name) { return json[name].number(); };
  if (system.experiment == Experiment::wave)
    system.sites = static_cast<Index>(std::fmin(std::fmax(number("sites"), 3), most_coordinates));
  if (system.experiment != Experiment::pendulum) return system;
  system.pendulum = {number("gravity"), number("mass1"), number("mass2"), number("length1"),
                     number("length2")};
  system.max_speed = number("max-speed");
  system.max_force = number("max-force");
  return system;
}

Index System::coordinates() const {
  if (experiment == Experiment::wave) return sites;
  return experiment == Experiment::pendulum ? 2 : 1;
}

States System::draw(Index count, const Key& key) const {
  constexpr Index most_numbers = 50'000'000;
  if (count * coordinates() > most_numbers)
    throw InputError(fmt::format("{} states of {} coordinates are too many; their product may be up to {}",
                                 count, coordinates(), most_numbers));
  States states = draw_unlabelled(*this, {count, coordinates()}, key);
  states.set("a", accelerations(states));
  states.set("lagrangian", with_equations(*this, states, [&](const auto& equations) {
               return equations(states["q"], states["v"]);
             }));
  return states;
}

Tensor System::accelerations(const States& states) const {
  if (states.has("f")) return physics::accelerations(pendulum, states["q"], states["v"], states["f"]);
  return with_equations(*this, states, [&](const auto& equations) {
    return equations.accelerations(states["q"], states["v"]);
  });
}

Tensor System::energy(const States& states) const {
  return with_equations(*this, states,
                        [&](const auto& equations) { return equations.energy(states["q"], states["v"]); });
}

void SystemOptions::declare(Options& options) {
  constexpr Options::Range positive{1e-6, 1e6};
  options.choice("--system", name_, System::names(), "A built-in system (default pendulum)");
  options.number("--gravity", gravity_, positive, "The pendulum's g, in m/s^2 (default 9.81)");
  options.number("--mass1", mass1_, positive, "Its upper mass, in kg (default 1)");
  options.number("--mass2", mass2_, positive, "Its lower mass (default 1)");
  options.number("--length1", length1_, positive, "Its upper rod, in m (default 1)");
  options.number("--length2", length2_, positive, "Its lower rod (default 1)");
  options.number("--max-speed", max_speed_, positive,
                 "Draw its velocities up to this, in rad/s (default pi)");
  options.number("--max-force", max_force_, {0, 1e6}, "Also draw torques f1, f2 up to this, in N m");
  options.count("--sites", sites_, {3, most_coordinates}, "The size of the wave's ring (default 10)");
}

System SystemOptions::apply_to(const System& base) const {
  System system = name_.empty() || name_ == base.name() ? base : System::named(name_);
  const auto apply = [&](const auto& given, auto& value, const char* option, Experiment owner) {
    if (!given) return;
    if (system.experiment != owner)
      throw InputError(fmt::format("{} does not apply to --system {}", option, system.name()));
    value = *given;
  };
  apply(gravity_, system.pendulum.g, "--gravity", Experiment::pendulum);
  apply(mass1_, system.pendulum.mass1, "--mass1", Experiment::pendulum);
  apply(mass2_, system.pendulum.mass2, "--mass2", Experiment::pendulum);
  apply(length1_, system.pendulum.length1, "--length1", Experiment::pendulum);
  apply(length2_, system.pendulum.length2, "--length2", Experiment::pendulum);
  apply(max_speed_, system.max_speed, "--max-speed", Experiment::pendulum);
  apply(max_force_, system.max_force, "--max-force", Experiment::pendulum);
  apply(sites_, system.sites, "--sites", Experiment::wave);
  return system;
}

}  // namespace orrery::app::lagrangian
