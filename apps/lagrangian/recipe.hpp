#pragma once

#include "common/json.hpp"
#include "lagrangian/network.hpp"
#include "lagrangian/system.hpp"

namespace orrery::app::lagrangian {

// The most constrained form that can describe the system.
Form default_form(Experiment experiment);

// What a network is fitted to.
enum class Target : std::uint8_t { accelerations, values };

// Whose recipe it is, which settles all that the options do not.
enum class Source : std::uint8_t { orrery, study, notebook };

// How a network is built and trained: by Adam, then L-BFGS, then Levenberg-Marquardt.
struct Recipe {
  // Ours: a few narrow layers in float64 on scaled and periodic inputs, and Adam over one cycle of the rate
  // as a start for Levenberg-Marquardt.
  static Recipe orrery(Form form, Target target, const States& data);
  // The study's: five layers of 500 in float32 on the state as it is, and Adam alone at a constant rate. Its
  // baseline is fitted to accelerations, and its black box to values.
  static Recipe study(Form form, Target target);
  // Cranmer's for the particle or the wave: wide layers in float32 with his initialisation, and Adam alone
  // over one cycle of the rate.
  static Recipe notebook(Experiment experiment);

  Form form = Form::structured;
  Target target = Target::accelerations;
  Source source = Source::orrery;
  Index depth = 0;
  Index width = 0;
  std::string activation;
  Index epochs = 0;
  Index batch = 0;
  double rate = 0;
  Index lbfgs_iterations = 0;
  Index iterations = 0;  // Of Levenberg-Marquardt.
  double held_out_share = 0.2;

  Json to_json() const;
  // In Adam's loss. Absolute errors are not thrown by a row whose mass matrix is nearly singular for a
  // moment, but where most accelerations are tiny, as near the speed of light, they are content with zero.
  bool squares_errors() const { return target == Target::values || form == Form::convex; }
  // Of Levenberg-Marquardt. A few rare states decide the convex form's ridges, and each step must see some.
  Index residuals_per_step(Index weights) const;
  // Of the first weights of layer 0 to `depth`.
  double deviation(Index layer, Index inputs, Index outputs) const;
};

}  // namespace orrery::app::lagrangian
