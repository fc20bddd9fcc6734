#include <fmt/core.h>

#include <orrery/core/ranks.hpp>

#include "common/model_output.hpp"
#include "common/spanning_command.hpp"
#include "gw/commands.hpp"
#include "gw/flow/training.hpp"

namespace orrery::app::gw {
namespace {

class Train : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The model to write, a .safetensors file");
    options.choice("--preset", preset_, {"quick", "default", "paper"},
                   "Seconds, ten minutes, or the paper's recipe at its own sizes");
    options.choice("--recipe", recipe_, {"orrery", "paper"},
                   "Our small flow, or Green & Gair's (default theirs with --preset paper or --dataset)");
    options.path("--dataset", dataset_, "From `gw dataset`, in place of the event's options");
    options.flag("--force", force_, "Replace a finished model, or an unfinished run with other settings");
    setup_.declare(options);
    changes_.declare_training(options);
    changes_.declare_set_sizes(options);
  }

  Outcome run(const Context& context) override {
    const Stopwatch stopwatch;
    const ModelOutput output(out_);
    Training training = plan();
    const Json settings = training.settings(context.seed);
    return describe(output.produce<Model>(settings, force_, [&](const Workspace& workspace) {
      return training.run(context, stopwatch, workspace);
    }));
  }

 private:
  Training plan() const {
    const bool needs_paper = preset_ == "paper" || !dataset_.empty();
    if (recipe_ == "orrery" && needs_paper)
      throw InputError("--preset paper and --dataset are for --recipe paper");
    if (recipe_ != "paper" && !needs_paper) {
      if (changes_.has_set_sizes())
        throw InputError("the small flow stores no waveforms; their sizes are for --recipe paper");
      return {setup_.load(), changes_.over(Recipe::orrery(preset_))};
    }
    const Recipe recipe = changes_.over(Recipe::paper(preset_));
    if (dataset_.empty() && ranks::count() > 1)
      throw InputError("every rank needs all the waveforms; make them with `gw dataset`, and give --dataset");
    if (dataset_.empty()) return {setup_.load(), recipe};
    if (setup_.is_given() || changes_.has_set_sizes())
      throw InputError(fmt::format("{} already fixes the event and the training set; leave their options out",
                                   dataset_.string()));
    const WaveformSet set = WaveformSet::load(dataset_);
    return {set.setup, recipe.with_set_sizes(set.settings), set};
  }

  Outcome describe(const Model& model) const {
    return {
        Json{{"out", out_.string()}, {"settings", model.settings}}.with(model.results),
        fmt::format("{0}: {1}\nTo use it: orrery gw infer --model {0} --strain DETECTOR=FILE ... --out DIR\n",
                    out_.string(), describe_training(model))};
  }

  SetupOptions setup_;
  RecipeOptions changes_;
  std::string preset_ = "default";
  std::string recipe_;
  std::filesystem::path dataset_;
  std::filesystem::path out_ = "flow.safetensors";
  bool force_ = false;
};

}  // namespace

CommandEntry train_command() {
  return {"gw train", "Train a flow on simulated events, from the noise spectra alone",
          "orrery gw train --psd H1=H.txt --psd L1=L.txt --trigger 1126259462.391 --out flow.safetensors",
          make_command<Train>};
}

}  // namespace orrery::app::gw
