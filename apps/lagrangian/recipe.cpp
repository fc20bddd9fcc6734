#include "lagrangian/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace orrery::app::lagrangian {

Form default_form(Experiment experiment) {
  if (experiment == Experiment::pendulum) return Form::structured;
  return experiment == Experiment::wave ? Form::graph : Form::convex;
}

Recipe Recipe::orrery(Form form, Target target, const States& data) {
  struct Size {
    Index depth, width, batch, steps, iterations;
  };
  const std::map<Form, Size> sizes{{Form::structured, {3, 18, 128, 8'000, 280}},
                                   {Form::black_box, {2, 32, 128, 8'000, 200}},
                                   {Form::convex, {2, 12, 256, 10'000, 300}},
                                   {Form::graph, {2, 8, 32, 2'000, 100}},
                                   {Form::baseline, {2, 32, 128, 16'000, 40}}};
  const Size& size = sizes.at(form);
  return {.form = form,
          .target = target,
          .depth = size.depth,
          .width = size.width,
          .activation = form == Form::baseline ? "tanh" : "squareplus",
          .epochs = std::max<Index>(1, size.steps * size.batch / std::max(data.rows(), size.batch)),
          .batch = size.batch,
          .rate = 1e-2,
          .iterations = target == Target::values ? 30 : size.iterations};
}

Recipe Recipe::study(Form form, Target target) {
  return {.form = form,
          .target = target,
          .source = Source::study,
          .depth = 5,
          .width = 500,
          .activation = form == Form::baseline ? "relu" : "softplus",
          .epochs = 400,
          .batch = 32,
          .rate = 1e-3};
}

// The epochs make his 500,000 steps of one state, and 300,000 of 512, out of 48,000 states.
Recipe Recipe::notebook(Experiment experiment) {
  const bool is_wave = experiment == Experiment::wave;
  return {.form = is_wave ? Form::graph : Form::black_box,
          .source = Source::notebook,
          .depth = is_wave ? 3 : 4,
          .width = is_wave ? 400 : 500,
          .activation = "softplus",
          .epochs = is_wave ? 10 : 3'200,
          .batch = is_wave ? 1 : 512,
          .rate = 1e-3};
}

Index Recipe::residuals_per_step(Index weights) const {
  return std::max<Index>(3 * weights, form == Form::convex ? 4'096 : 1'024);
}

double Recipe::deviation(Index layer, Index inputs, Index outputs) const {
  if (source == Source::notebook) {
    const auto side = static_cast<double>(std::max(inputs, outputs));
    return (layer == 0 ? 2.2 : layer == depth ? side : 0.58 * static_cast<double>(layer)) / std::sqrt(side);
  }
  // A small last layer starts the mass matrix near the identity.
  if (source == Source::orrery && form == Form::structured && layer == depth) return 0.1 / std::sqrt(inputs);
  // For its Lagrangian, this is the rule that the study's script sets out. By a slip it applies only the last
  // line.
  if (source == Source::orrery || form == Form::baseline || layer == depth) return 1 / std::sqrt(inputs);
  if (layer == 0) return 1;
  return std::sqrt(2 / static_cast<double>(inputs + outputs));
}

Json Recipe::to_json() const {
  return {{"recipe", source == Source::orrery ? "orrery" : "paper"},
          {"form", name_of(form)},
          {"target", target == Target::values ? "values" : "accelerations"},
          {"depth", depth},
          {"width", width},
          {"activation", activation},
          {"epochs", epochs},
          {"batch", batch},
          {"rate", rate},
          {"lbfgs", lbfgs_iterations},
          {"iterations", iterations},
          {"held-out", held_out_share}};
}

}  // namespace orrery::app::lagrangian
