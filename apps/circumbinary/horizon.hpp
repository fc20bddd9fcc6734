#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <orrery/physics/survival.hpp>

#include "circumbinary/elements.hpp"
#include "common/json.hpp"
#include "common/options.hpp"

namespace orrery::app::circumbinary {

// What "stable" means: every one of `phases` orbits lasts `periods` binary periods. The defaults are the
// paper's.
struct Horizon {
  std::int64_t periods = physics::Integration{}.periods;
  int phases = physics::Phases{}.count;

  void declare(Options& options);
  Json to_json() const { return {{"periods", periods}, {"phases", phases}}; }
  bool operator==(const Horizon&) const = default;
};

// A horizon in any unit, which may then be another number of binary periods for each system.
class HorizonOptions {
 public:
  void declare(Options& options);
  // For what the options leave open.
  void default_to(const Horizon& horizon) { default_ = horizon; }

  bool varies() const { return planet_periods_ || years_; }
  // Its periods count only unless it `varies`.
  Horizon common() const;
  // Whole binary periods, rounded up. Throws an InputError if they are unknown or too many.
  std::int64_t periods_for(const Elements& elements) const;

  Json to_json() const;
  // "10000 binary periods", "500 years".
  std::string describe() const;

 private:
  Horizon default_;
  std::optional<std::int64_t> periods_, phases_;
  std::optional<double> planet_periods_, years_;
};

}  // namespace orrery::app::circumbinary
