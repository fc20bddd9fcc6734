#include "lagrangian/study.hpp"

#include <fmt/core.h>

#include "lagrangian/figures.hpp"
#include "lagrangian/published.hpp"
#include "lagrangian/training.hpp"

namespace orrery::app::lagrangian {
namespace {

const Contender truth{"truth", "Truth", "#BBBBBB", 1};
const Contender baseline{"baseline", "Baseline MLP", colour::vermilion, 1};
const Contender from_values{"values", "LNN fitted to L", colour::orange, 4};
const Contender black_box{"black_box", "Black-box LNN", colour::green, 2};
const Contender notebook{"notebook", "Notebook's LNN", colour::green, 2};

Contender ours(Form form) {
  const char* title = form == Form::structured ? "Structured LNN"
                      : form == Form::graph    ? "Graph LNN"
                                               : "Convex LNN";
  return {"lnn", title, colour::blue, 1};
}

Json published_results(Experiment experiment) {
  if (experiment == Experiment::wave) return {};
  if (experiment == Experiment::relativistic)
    return {{"lnn", Json{{"title", "Published LNN"}, {"weighted_loss", published::relativistic_loss}}}};
  return {{"lnn",
           Json{{"title", "Published LNN"}, {"wide_error", published::error}, {"drift", published::drift}}},
          {"baseline", Json{{"title", "Published baseline"}, {"drift", published::baseline_drift}}}};
}

class Study {
 public:
  Study(const StudyPlan& plan, std::filesystem::path folder, const Workspace& workspace,
        const Context& command)
      : plan_(plan),
        command_(command),
        system_(plan.system),
        folder_(std::move(folder)),
        workspace_(workspace),
        data_(draw_training_states(system_, is_quick() ? study_draws / 4 : study_draws, plan.seed)),
        trial_(Trial::of(system_, plan.seed)),
        showcase_(trial_) {
    if (system_.experiment != Experiment::pendulum) return;
    showcase_ = {{{"q", full({1, 2}, std::numbers::pi / 2)}, {"v", zeros({1, 2})}}, 10, 1'000};
    if (is_quick()) trial_ = {trial_.starts.slice(0, 8), 20, trial_.samples};
  }

  Json run() {
    showcase_curves_.push_back({truth, showcase_.run(system_)});
    for (const auto& [contender, recipe] : line_up()) enter(contender, recipe);
    const Json results{{"states", data_.rows()},
                       {"duration", trial_.duration},
                       {"models", models_},
                       {"published", published_results(system_.experiment)}};
    write_report(results);
    return results;
  }

 private:
  bool is_quick() const { return plan_.preset == "quick"; }

  Recipe our_recipe(Form form, Target target = Target::accelerations) const {
    Recipe recipe = Recipe::orrery(form, target, data_);
    // A whole ring is many inputs, and the wave's law is linear.
    if (form == Form::baseline && system_.experiment == Experiment::wave) recipe.depth = 1;
    if (!is_quick()) return recipe;
    recipe.epochs = (recipe.epochs + 2) / 3;
    recipe.iterations = std::max<Index>(recipe.iterations / 10, form == Form::graph    ? 40
                                                                : form == Form::convex ? 100
                                                                                       : 1);
    return recipe;
  }

  std::vector<std::pair<Contender, Recipe>> line_up() const {
    const bool is_papers = plan_.preset == "paper";
    const auto shortened = [&](Recipe recipe) {
      recipe.epochs = plan_.epochs.value_or(recipe.epochs);
      return recipe;
    };
    std::vector<std::pair<Contender, Recipe>> entries{{baseline, our_recipe(Form::baseline)}};
    if (system_.experiment == Experiment::pendulum) {
      entries.emplace_back(from_values, our_recipe(Form::black_box, Target::values));
      entries.emplace_back(black_box, our_recipe(Form::black_box));
      if (is_papers) {
        entries[0].second = shortened(Recipe::study(Form::baseline, Target::accelerations));
        entries[1].second = shortened(Recipe::study(Form::black_box, Target::values));
      }
    } else if (is_papers) {
      entries.emplace_back(notebook, shortened(Recipe::notebook(system_.experiment)));
    }
    const Form form = default_form(system_.experiment);
    entries.emplace_back(ours(form), our_recipe(form));
    return entries;
  }

  void enter(const Contender& contender, const Recipe& recipe) {
    const Training training{recipe, system_.angles(), system_.context(), system_, plan_.seed};
    const Model model = training.run(data_, contender.title, workspace_, command_);
    model.save(folder_ / (contender.key + ".safetensors"));
    losses_.push_back({contender, model.results["losses"]});

    Json results = Json{{"title", contender.title},
                        {"settings", model.settings},
                        {"parameters", model.results["parameters"]}}
                       .with(measure_errors(model, system_, plan_.seed));
    // A plain network cannot run on a ring of another size.
    if (recipe.form == Form::graph || system_.experiment != Experiment::wave) {
      const Motion motion = run_once(trial_, model, contender.title + ", free runs");
      results = results.with(measure_drift(system_, motion));
      trial_curves_.push_back({contender, motion});
      showcase_curves_.push_back(
          {contender, system_.experiment == Experiment::pendulum
                          ? run_once(showcase_, model, contender.title + ", the study's run")
                          : motion});
    }
    models_ = models_.with({{contender.key, results}});
  }

  // A poor model's runs can take longer than its training, so they are saved too.
  Motion run_once(const Trial& trial, const Model& model, const std::string& label) const {
    const std::filesystem::path saved = workspace_ / (fingerprint(label) + "-motion.safetensors");
    if (!std::filesystem::exists(saved)) trial.run(model, label).save(saved);
    return Motion::load(saved);
  }

  std::string describe_experiment() const {
    if (system_.experiment == Experiment::relativistic)
      return "The system is a particle with L = gamma - 1 + g q, whose speeds crowd towards that of light, "
             "and g is a further input. Its momentum is not mass times velocity, so L is not quadratic in "
             "the velocity. Our network is only made to be convex in it.";
    if (system_.experiment == Experiment::wave)
      return fmt::format(
          "The system is a wave on a ring. One small network sees each site with its two neighbours, and the "
          "sum round the ring is L. It is trained on {} sites of noise, and run on {} until t = {:g}. The "
          "baseline is tied to the ring that it was trained on.",
          system_.sites, trial_.coordinates(), trial_.duration);
    return fmt::format(
        "The system is a double pendulum, trained on velocities up to {:.3g} rad/s. The drift is from {} "
        "free runs of {:g} s, which start nearly at rest at any angles, and mostly go well past those "
        "velocities. The structured network is quadratic in the velocities, so it holds there. The published "
        "networks were trained on velocities up to 10 rad/s.",
        system_.max_speed, trial_.starts.rows(), trial_.duration);
  }

  Grid recipes_grid() const {
    Grid grid{
        {"Network", "Fitted to", "Layers", "Activation", "Adam epochs", "Batch", "Levenberg-Marquardt"}};
    for (const auto& [key, model] : models_.members()) {
      const Json recipe = model["settings"];
      grid.push_back({model["title"].text(), recipe["target"].text(),
                      fmt::format("{} x {}", recipe["depth"].dump(), recipe["width"].dump()),
                      recipe["activation"].text(), recipe["epochs"].dump(), recipe["batch"].dump(),
                      recipe["iterations"].dump()});
    }
    return grid;
  }

  void write_report(const Json& results) const {
    Report report(folder_, "Lagrangian neural networks: " + system_.name());
    report.paragraph(
        "After Cranmer et al. 2020 (arXiv:2003.04630). A Lagrangian neural network (LNN) learns a function L "
        "of the coordinates and velocities, and the Euler-Lagrange equations turn that into accelerations. "
        "The baseline learns the accelerations directly. " +
        describe_experiment());
    if (is_quick())
      report.paragraph(
          "This is the quick preset. The default one trains for longer, and its errors are far smaller.");
    report.table(results_grid(results));
    report.paragraph(
        "The acceleration error is the mean absolute error over the mean absolute acceleration, on 12,000 "
        "states that no network saw. The energy drift is the change in the true energy by the end of a run, "
        "on the scale that the figure below uses.");

    report.heading("Free runs");
    if (system_.experiment == Experiment::wave) {
      report.figure(wave_figure(showcase_, showcase_curves_));
    } else {
      report.figure(trajectory_figure(system_, showcase_, showcase_curves_));
    }
    if (system_.experiment == Experiment::pendulum)
      report.figure(pendulum_animation(system_, showcase_, showcase_curves_));
    report.figure(energy_figure(system_, trial_, trial_curves_));

    report.heading("Training");
    report.paragraph(
        fmt::format("Every network was trained on the same 80% of {} simulated states.", data_.rows()));
    report.table(recipes_grid());
    report.figure(losses_figure(losses_));
    report.write();
  }

  const StudyPlan& plan_;
  const Context& command_;
  const System& system_;
  std::filesystem::path folder_;
  const Workspace& workspace_;
  States data_;
  Trial trial_;     // For the drift.
  Trial showcase_;  // For the pictures of the motion.
  Json models_;
  std::vector<Losses> losses_;
  std::vector<Curve> trial_curves_;
  std::vector<Curve> showcase_curves_;
};

}  // namespace

Json reproduce_study(const StudyPlan& plan, const std::filesystem::path& folder, const Workspace& workspace,
                     const Context& command) {
  return Study(plan, folder, workspace, command).run();
}

Grid results_grid(const Json& results) {
  std::vector<Json::Member> columns;
  for (const char* group : {"models", "published"})
    for (const auto& [key, model] : results[group].members())
      columns.emplace_back(model["title"].text(), model);
  return measures_grid(columns);
}

}  // namespace orrery::app::lagrangian
