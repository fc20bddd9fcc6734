#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "circumbinary/model.hpp"
#include "circumbinary/simulation.hpp"

namespace orrery::app::circumbinary {

enum class Method : std::uint8_t { rule, network, simulation };
const char* name_of(Method method);

struct Predictions {
  std::vector<double> probability;  // That the system is stable. The rule and a simulation give 0 or 1.
  std::vector<Method> method;

  std::vector<bool> stable() const;
  // `table` with the columns probability, stable and method.
  io::Table added_to(io::Table table) const;
};

// How many systems are stable, and how many each method decided.
struct Tally {
  Tally() = default;
  explicit Tally(const Predictions& predictions) { add(predictions); }
  void add(const Predictions& predictions);

  Json methods() const;
  std::string describe_methods() const;

  std::int64_t stable = 0;
  std::array<std::int64_t, 3> by_method{};
};

// A network is trusted only where it was trained, and for its own horizon. A rule holds only where it was
// tested: far from the boundary. Anything else is integrated.
struct Predictor {
  // With the model at this path, or both built-in ones if it is empty, and for their horizon.
  static Predictor load(const std::filesystem::path& path, const Context& context);

  std::vector<Model> models;  // The first that can answer does.
  Horizon horizon;
  std::uint64_t seed = 0;
  const Context* context = nullptr;

  struct Choice {
    Method method = Method::simulation;
    const Model* model = nullptr;
  };
  Choice choose(const System& system, std::int64_t periods) const;

  // `periods`, if not empty, has each system's own horizon. The workspace serves the simulations, and `part`
  // tells apart the calls that share one.
  Predictions operator()(std::span<const System> systems, std::span<const std::int64_t> periods = {},
                         const Workspace* workspace = nullptr, const std::string& part = "") const;

  // The two halves of that, for systems that come in pieces. The first needs no integration, and any thread
  // may call it.
  struct Draft {
    Predictions predictions;
    Simulation::Chunk uncovered;  // The systems whose method is simulation.
  };
  Draft draft(std::span<const System> systems, std::span<const std::int64_t> periods) const;
  void simulate_uncovered(std::span<Draft> drafts, const Workspace* workspace,
                          const std::string& part = "") const;

  Json settings() const;
};

}  // namespace orrery::app::circumbinary
