#include <fmt/core.h>

#include "lagrangian/commands.hpp"
#include "lagrangian/measures.hpp"

namespace orrery::app::lagrangian {
namespace {

class Evaluate : public Command {
 public:
  void declare(Options& options) override {
    options.path("--model", model_path_, "A model from `fit`, `train` or `reproduce`");
    options.path("--input,--test", input_, "A table with q*, v* and the true accelerations a*");
    options.heading("Without a table (the defaults are those of the model's training)");
    system_.declare(options);
    options.count("--starts", starts_, {1, 40}, "Use only this many of the pendulum's 40 starts");
    options.number("--duration", duration_, {1e-6, 1e6}, "Of the runs (default 100 s, and 300 for the wave)");
    options.require("--model");
    options.exclude("--input", {"--system", "--gravity", "--mass1", "--mass2", "--length1", "--length2",
                                "--max-speed", "--max-force", "--sites", "--starts", "--duration"});
  }

  Outcome run(const Context& context) override {
    const Model model = Model::load(model_path_);
    const Json results = input_.empty() ? on_system(model, context.seed) : on_table(model);
    return {results, to_text(measures_grid({{model_path_.filename(), results}}))};
  }

 private:
  Json on_table(const Model& model) const {
    const StateTable input = read_labelled_states(input_, model.context, model.idle_forces());
    const Index outside = model.check_and_count_outside(input, input_.string());
    return {{"rows", input.table.rows()},
            {"outside_range", outside},
            {"error", relative_error(model.predict(input), input.states["a"])}};
  }

  Json on_system(const Model& model, std::uint64_t seed) const {
    const bool is_recorded = model.settings.has("system");
    if (!is_recorded && !system_.names_a_system())
      throw InputError(
          fmt::format("{} was not trained on a built-in system, so give a table to test on with --input, or "
                      "name the true system, as in --system pendulum",
                      model_path_.string()));
    const System system =
        system_.apply_to(is_recorded ? System::from_json(model.settings["system"]) : System{});
    const std::string source = "--system " + system.name();
    Trial trial = Trial::of(system, seed);
    model.require_coordinates(system.coordinates(), source);
    model.require_coordinates(trial.coordinates(), "the test of " + source);
    if (system.max_force > 0) model.require_known_forces("--max-force");
    if (system.context().size() != model.context.size())
      throw InputError(fmt::format("the model's --context is not that of {}", source));

    if (starts_) trial.starts = trial.starts.slice(0, *starts_);
    trial.duration = duration_.value_or(trial.duration);
    return Json{{"system", system.to_json()}, {"duration", trial.duration}}
        .with(measure_errors(model, system, seed))
        .with(measure_drift(system, trial.run(model, "Free runs")));
  }

  std::filesystem::path model_path_;
  std::filesystem::path input_;
  SystemOptions system_;
  std::optional<std::int64_t> starts_;
  std::optional<double> duration_;
};

}  // namespace

CommandEntry evaluate_command() {
  return {"lagrangian evaluate", "Measure a model's acceleration error and energy drift",
          "orrery lagrangian evaluate --model lnn.safetensors", make_command<Evaluate>};
}

}  // namespace orrery::app::lagrangian
