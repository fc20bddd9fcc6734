#pragma once

#include <numbers>
#include <optional>

#include <orrery/physics/systems.hpp>

#include "common/json.hpp"
#include "common/options.hpp"
#include "lagrangian/states.hpp"

namespace orrery::app::lagrangian {

enum class Experiment : std::uint8_t { pendulum, relativistic, wave };

// One of the three built-in systems, with the distribution that its states are drawn from.
struct System {
  static const Names& names();
  static System named(const std::string& name);
  static System from_json(const Json& json);

  Experiment experiment = Experiment::pendulum;
  physics::DoublePendulum<> pendulum;
  double max_speed = std::numbers::pi;  // Of the pendulum, in rad/s.
  double max_force = 0;                 // The torques on it, in N m.
  Index sites = 10;                     // Of the wave.

  std::string name() const;
  Json to_json() const;
  Index coordinates() const;
  Index angles() const { return experiment == Experiment::pendulum ? 2 : 0; }
  Names context() const { return experiment == Experiment::relativistic ? Names{"g"} : Names{}; }

  // With their accelerations and values of the Lagrangian.
  States draw(Index count, const Key& key) const;
  Tensor accelerations(const States& states) const;
  Tensor energy(const States& states) const;
};

// The notebook's wave: its acceleration is the second difference over twice the spacing, so c² is 0.05.
inline const physics::Wave<> wave{.speed = std::sqrt(0.05), .spacing = 0.1};

// Chooses a system on the command line.
class SystemOptions {
 public:
  void declare(Options& options);
  bool names_a_system() const { return !name_.empty(); }
  // `base`, or the system named, with the values given.
  System apply_to(const System& base = {}) const;

 private:
  std::string name_;
  std::optional<double> gravity_, mass1_, mass2_, length1_, length2_, max_speed_, max_force_;
  std::optional<std::int64_t> sites_;
};

// The study's number of states, and the range of the option for it.
inline constexpr std::int64_t study_draws = 60'000;
inline constexpr Options::Range draws_range{1, 1e7};

}  // namespace orrery::app::lagrangian
