#pragma once

#include "lagrangian/measures.hpp"
#include "lagrangian/plotting.hpp"

namespace orrery::app::lagrangian {

struct Curve {
  Contender contender;
  Motion motion;
};

struct Losses {
  Contender contender;
  Json stages;  // As in a model's results.
};

Figure losses_figure(std::span<const Losses> networks);
Figure energy_figure(const System& system, const Trial& trial, std::span<const Curve> curves);

// These show the first run of each curve, and the first curve is the truth.
Figure trajectory_figure(const System& system, const Trial& trial, std::span<const Curve> curves);
Figure pendulum_animation(const System& system, const Trial& trial, std::span<const Curve> curves);
Figure wave_figure(const Trial& trial, std::span<const Curve> curves);

}  // namespace orrery::app::lagrangian
