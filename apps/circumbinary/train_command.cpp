#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/philox.hpp>
#include <orrery/core/ranks.hpp>

#include "circumbinary/commands.hpp"
#include "circumbinary/population.hpp"
#include "circumbinary/training.hpp"
#include "common/model_output.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app::circumbinary {
namespace {

class Train : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The model to write, a .safetensors file");
    options.flag("--force", force_, "Replace a finished model, or an unfinished run with other settings");

    options.heading("Systems");
    options.paths("--input,--data", inputs_, "A table of systems, with stable or fraction_stable");
    options.count("--draws", draws_, {100, 5e7}, "Without a table, simulate this many");
    population_.declare(options);
    horizon_.declare(options);
    given_.declare(options);
    options.exclude("--input", {"--draws", "--envelope", "--binaries", "--focus"});

    options.heading("Network (the recipe sets the defaults)");
    options.choice("--recipe", recipe_, {"orrery", "paper"}, "Our network and optimiser, or Lam & Kipping's");
    options.choice("--resonance", resonance_, {"fraction", "distance"},
                   "The period ratio's fractional part, or its distance from an integer");
    options.count("--depth", depth_, {1, 64}, "Hidden layers");
    options.count("--width", width_, {1, 4096}, "Units in each");
    options.count("--epochs", epochs_, {1, 1e5}, "Passes over the training rows");
    options.count("--batch", batch_, {1, 1e6}, "Rows in each step");
    options.number("--rate", rate_, {1e-12, 1e12}, "The highest learning rate");
    options.number("--validation,--held-out", validation_, {0.001, 0.9},
                   "The share held out to choose the best epoch");
  }

  Outcome run(const Context& context) override {
    const ModelOutput output(out_);
    // Not the seed itself, or `simulate --draws` would make a test set out of the training set.
    const std::uint64_t systems_seed = philox(context.seed, 0)[0];
    LabelledSystems data =
        inputs_.empty()
            ? LabelledSystems{population_.read(given_.read()).draw(0, draws_, systems_seed).systems()}
            : read_inputs();
    const Training training{choose_recipe(data.systems), horizon_, context.seed, &context};
    const Json settings = training.settings().with({{"rows", std::ssize(data.systems)},
                                                    {"systems", fingerprint_of(data.systems)},
                                                    {"labels", fingerprint(data.stable)},
                                                    {"fractions", fingerprint(data.fraction)}});
    return describe(output.produce<Model>(settings, force_, [&](const Workspace& workspace) {
      if (inputs_.empty())
        data = Simulation{.horizon = horizon_, .seed = systems_seed, .context = &context}.run(
            std::move(data.systems), "Simulating", &workspace);
      if (std::ranges::count(data.stable, data.stable.front()) == std::ssize(data.stable))
        throw InputError(fmt::format("every system is {}, so there is no boundary to learn",
                                     data.stable.front() == 1 ? "stable" : "unstable"));
      return training.run(data, "Training", workspace / "checkpoint.safetensors");
    }));
  }

 private:
  LabelledSystems read_inputs() const {
    const Given given = given_.read();
    if (!given.is_fixed()) throw InputError("a distribution is for --draws; with --input, give a number");
    LabelledSystems all;
    const auto append = [](auto& whole, const auto& part) {
      whole.insert(whole.end(), part.begin(), part.end());
    };
    for (const std::filesystem::path& path : inputs_) {
      const LabelledSystems some = labelled_systems(SystemTable::read(path, given));
      append(all.systems, some.systems);
      append(all.stable, some.stable);
      append(all.fraction, some.fraction);
    }
    if (all.fraction.size() < all.systems.size()) all.fraction.clear();
    return all;
  }

  Recipe choose_recipe(std::span<const System> systems) const {
    Recipe recipe = recipe_ == "paper" ? Recipe::paper(systems) : Recipe::orrery(systems);
    recipe.resonance = resonance_named(resonance_);
    recipe.depth = depth_.value_or(recipe.depth);
    recipe.width = width_.value_or(recipe.width);
    recipe.epochs = epochs_.value_or(recipe.epochs);
    recipe.batch = batch_.value_or(recipe.batch);
    recipe.rate = rate_.value_or(recipe.rate);
    recipe.validation_share = validation_.value_or(recipe.validation_share);
    return recipe;
  }

  Outcome describe(const Model& model) const {
    const Json& results = model.results;
    return {Json{{"out", out_.string()}, {"settings", model.settings}}.with(results),
            fmt::format("{}: {} parameters, trained on {} systems. At its best epoch, {}, its accuracy on "
                        "the {} held out is {:.4f}.\n",
                        out_.string(), results["parameters"].dump(), results["training_rows"].dump(),
                        results["best_epoch"].dump(), results["validation_rows"].dump(),
                        results["validation_accuracy"].number())};
  }

  std::vector<std::filesystem::path> inputs_;
  std::filesystem::path out_ = "circumbinary.safetensors";
  bool force_ = false;
  std::int64_t draws_ = 100'000;
  PopulationOptions population_;
  GivenOptions given_;
  Horizon horizon_;
  std::string recipe_ = "orrery";
  std::string resonance_ = "fraction";
  std::optional<std::int64_t> depth_, width_, epochs_, batch_;
  std::optional<double> rate_, validation_;
};

}  // namespace

CommandEntry train_command() {
  return {"circumbinary train", "Train a stability classifier on a table, or on fresh simulations",
          "orrery circumbinary train --draws 50000 --out model.safetensors", make_command<Train>};
}

}  // namespace orrery::app::circumbinary
