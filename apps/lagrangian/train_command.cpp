#include <fmt/core.h>

#include "common/model_output.hpp"
#include "common/progress.hpp"
#include "lagrangian/commands.hpp"
#include "lagrangian/training.hpp"

namespace orrery::app::lagrangian {
namespace {

// The leading coordinates whose values fill one turn. To take an angle for a length loses a little accuracy,
// but the reverse ruins a model.
Index count_evident_angles(const Tensor& q) {
  const std::vector<double> turns = ((max(q, 0) - min(q, 0)) / (2 * std::numbers::pi)).to_vector();
  return std::ranges::find_if(turns, [](double span) { return span < 0.97 || span > 1.0001; }) -
         turns.begin();
}

class Train : public Command {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The model to write, a .safetensors file");
    options.flag("--force", force_, "Replace a finished model, or an unfinished run with other settings");

    options.heading("States");
    options.path("--input,--data", input_,
                 "A table with q*, v* and a*, or the folder of the study's three files");
    options.path("--states-file", files_.states, "Instead, the study's headerless angles and velocities");
    options.path("--accelerations-file", files_.accelerations, "With its accelerations");
    options.path("--lagrangian-file", files_.lagrangian, "And optionally its values of L");
    options.count("--angles", angles_, {0, most_coordinates},
                  "How many of the first coordinates are angles (default those that fill one turn)");
    options.text("--context", context_, "Columns that are parameters of the system, as in g,mass");
    options.count("--draws", draws_, {10, draws_range.most}, "Without a file, simulate this many");
    system_.declare(options);
    options.exclude("--input", {"--draws", "--states-file", "--accelerations-file", "--lagrangian-file"});
    options.exclude("--states-file", {"--draws"});

    options.heading("Network (the recipe sets the defaults)");
    options.choice("--form", form_, form_names(), "Default structured, or what the --system needs");
    options.choice("--target", target_, {"accelerations", "values"}, "Fit accelerations, or values of L");
    options.choice("--recipe", recipe_, {"orrery", "paper"}, "Our network and optimisers, or the study's");
    options.count("--depth", depth_, {1, 16}, "Hidden layers");
    options.count("--width", width_, {2, 2048}, "Units in each");
    options.choice("--activation", activation_, {"squareplus", "softplus", "tanh", "silu", "gelu", "relu"},
                   "Of those");
    options.count("--epochs", epochs_, {0, 1e5}, "Adam's passes over the training states");
    options.count("--batch", batch_, {1, 1e6}, "States in each of its steps");
    options.number("--rate", rate_, {1e-12, 1e12}, "Its highest learning rate");
    options.count("--lbfgs", lbfgs_, {0, 1e6}, "Then this many iterations of L-BFGS");
    options.count("--iterations", iterations_, {0, 1e6}, "Then this many of Levenberg-Marquardt");
    options.number("--held-out,--validation", held_out_, {0.001, 0.9},
                   "The share of the states kept for the error");
  }

  Outcome run(const Context& context) override {
    const ModelOutput output(out_);
    Training training{.seed = context.seed};
    const States data = gather_states(training);
    training.recipe = choose_recipe(training.system, data);
    training.check(data);
    const Json settings =
        training.settings().with({{"rows", data.rows()}, {"states", fingerprint(ravel(data).to_vector())}});
    return describe(output.produce<Model>(settings, force_, [&](const Workspace& workspace) {
      return training.run(data, "Training", workspace, context);
    }));
  }

 private:
  // Also tells `training` what is known of them.
  States gather_states(Training& training) {
    if (std::filesystem::is_directory(input_)) files_ = StudyFiles::in_folder(std::exchange(input_, {}));
    if (files_.states.empty() != files_.accelerations.empty() ||
        (files_.states.empty() && !files_.lagrangian.empty()))
      throw InputError("give the study's files with both --states-file and --accelerations-file");
    const bool simulates = input_.empty() && files_.states.empty();
    if (!context_.empty() && input_.empty())
      throw InputError("--context names columns of a table; give one with --input");

    const System system = system_.apply_to();
    if (simulates || system_.names_a_system() || system.to_json() != System{}.to_json())
      training.system = system;
    training.context = system.context();
    if (!context_.empty()) training.context = split_names(context_);
    States data = simulates        ? draw_training_states(system, draws_, training.seed)
                  : input_.empty() ? files_.read()
                                   : read_labelled_states(input_, training.context).states;

    const bool is_known = training.system || input_.empty();
    const Index coordinates = data["q"].size(1);
    if (is_known && system.experiment != Experiment::wave && coordinates != system.coordinates())
      throw InputError(fmt::format("the states have {} coordinates, but --system {} has {}", coordinates,
                                   system.name(), system.coordinates()));
    training.angles = angles_.value_or(is_known ? system.angles() : count_evident_angles(data["q"]));
    if (!angles_ && !is_known)
      note(fmt::format("Taking the first {} of {} coordinates as angles in radians; --angles N changes that",
                       training.angles, coordinates));
    return data;
  }

  Recipe choose_recipe(const std::optional<System>& system, const States& data) const {
    const bool is_papers = recipe_ == "paper";
    Form form = is_papers ? Form::black_box : default_form(system.value_or(System{}).experiment);
    if (!form_.empty()) form = form_named(form_);
    const bool takes_values = target_.empty() ? is_papers && form != Form::baseline : target_ == "values";
    const Target target = takes_values ? Target::values : Target::accelerations;

    Recipe recipe = is_papers ? Recipe::study(form, target) : Recipe::orrery(form, target, data);
    recipe.depth = depth_.value_or(recipe.depth);
    recipe.width = width_.value_or(recipe.width);
    if (!activation_.empty()) recipe.activation = activation_;
    recipe.epochs = epochs_.value_or(recipe.epochs);
    recipe.batch = batch_.value_or(recipe.batch);
    recipe.rate = rate_.value_or(recipe.rate);
    recipe.lbfgs_iterations = lbfgs_.value_or(recipe.lbfgs_iterations);
    recipe.iterations = iterations_.value_or(recipe.iterations);
    recipe.held_out_share = held_out_.value_or(recipe.held_out_share);
    return recipe;
  }

  Outcome describe(const Model& model) const {
    const Json& results = model.results;
    return {Json{{"out", out_.string()}, {"settings", model.settings}}.with(results),
            fmt::format("{}: {}, {} parameters, trained on {} states. Its acceleration error on the {} held "
                        "out is {:.2e}.\n",
                        out_.string(), name_of(model.network.form()), results["parameters"].dump(),
                        results["training_rows"].dump(), results["held_out_rows"].dump(),
                        results["error"].number())};
  }

  std::filesystem::path out_ = "lnn.safetensors";
  bool force_ = false;
  std::filesystem::path input_;
  StudyFiles files_;
  std::optional<std::int64_t> angles_;
  std::string context_;
  std::int64_t draws_ = study_draws;
  SystemOptions system_;
  std::string form_, target_, activation_;
  std::string recipe_ = "orrery";
  std::optional<std::int64_t> depth_, width_, epochs_, batch_, lbfgs_, iterations_;
  std::optional<double> rate_, held_out_;
};

}  // namespace

CommandEntry train_command() {
  return {"lagrangian train", "Train a Lagrangian network on a table of states, or on simulated ones",
          "orrery lagrangian train --input states.csv --out lnn.safetensors", make_command<Train>};
}

}  // namespace orrery::app::lagrangian
