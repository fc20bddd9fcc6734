#include <fmt/core.h>

#include <orrery/core/ranks.hpp>

#include "common/model_output.hpp"
#include "common/spanning_command.hpp"
#include "gw/commands.hpp"
#include "gw/flow/waveform_set.hpp"

namespace orrery::app::gw {
namespace {

class MakeDataset : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The training set to write, a .safetensors file");
    options.choice("--preset", preset_, {"quick", "default", "paper"},
                   "4,000 waveforms, 100,000, or the paper's million");
    options.flag("--force", force_, "Replace a finished set, or an unfinished run with other settings");
    setup_.declare(options);
    sizes_.declare_set_sizes(options);
    options.require("--out");
  }

  Outcome run(const Context& context) override {
    const ModelOutput output(out_);
    const Setup setup = setup_.load();
    const Recipe recipe = sizes_.over(Recipe::paper(preset_));
    const Json settings = WaveformSet::settings_for(setup, recipe, context.seed);
    const auto set = output.produce<WaveformSet>(settings, force_, [&](const Workspace& workspace) {
      return WaveformSet::make(setup, recipe, context.seed, workspace);
    });
    return ranks::is_first() ? describe(set) : Outcome{};
  }

 private:
  Outcome describe(const WaveformSet& set) const {
    std::string text =
        fmt::format("{} holds {} waveforms. The mismatch of fresh signals with the basis is:\n",
                    out_.string(), set.parameters.size(0));
    for (const auto& [name, row] : set.mismatch.members())
      text += fmt::format(
          "  {:.2g} in the median and {:.2g} at the 99th percentile, with the {:.0f} vectors {}\n",
          row["median"].number(), row["q99"].number(), row["vectors"].number(), name);
    return {{{"out", out_.string()}, {"settings", set.settings}, {"mismatch", set.mismatch}},
            text + fmt::format("To train on it: orrery gw train --dataset {} --out MODEL\n", out_.string())};
  }

  SetupOptions setup_;
  RecipeOptions sizes_;
  std::string preset_ = "default";
  std::filesystem::path out_;
  bool force_ = false;
};

}  // namespace

CommandEntry dataset_command() {
  return {
      "gw dataset", "Make Green & Gair's training set: waveforms in a reduced basis",
      "orrery gw dataset --psd H1=H.txt --psd L1=L.txt --trigger 1126259462.391 --out waveforms.safetensors",
      make_command<MakeDataset>};
}

}  // namespace orrery::app::gw
