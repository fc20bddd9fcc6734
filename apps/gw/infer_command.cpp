#include <cmath>

#include <fmt/format.h>

#include "common/run_folder.hpp"
#include "gw/checks.hpp"
#include "gw/commands.hpp"
#include "gw/flow/inference.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {
namespace {

// Triggers closer than this many seconds are the same event's.
constexpr double same_event = 0.1;

class Infer : public Command {
 public:
  void declare(Options& options) override {
    options.path("--model", model_, "A flow from `gw train`");
    data_.declare(options, DataOptions::Kind::for_model);
    options.path("--out", out_, "The folder to write");
    inference_.declare(options);
    options.flag("--force", force_, "Replace the run in that folder");
    options.require("--model");
    options.require("--out");
  }

  Outcome run(const Context& context) override {
    const Stopwatch stopwatch;
    const Model model = Model::load(model_);
    const Setup& setup = model.setup;
    data_.set_defaults(setup.conditioning);
    require_match(setup);
    const double later = data_.conditioning().trigger - setup.conditioning.trigger;
    if (std::abs(later) < same_event) data_.set_defaults(setup.conditioning, setup.psds);
    const SourcePrior prior = setup.prior.moved(later);
    const Data data = data_.load();
    const Likelihood exact = setup.likelihood(data.observation);
    require_usable(prior, exact);

    const Json settings = Json{{"command", "gw infer"}, {"seed", context.seed}, {"model", model.identity()}}
                              .with(data.settings())
                              .with(setup.waveform.to_json())
                              .with(inference_.to_json())
                              .with(prior.description());
    Json timing;
    const Json results = run_in_folder(
        out_, settings, force_, context, [&](const Workspace& workspace, const std::filesystem::path& draft) {
          inference_.device = context.device_for(model.work(inference_.draws));
          const FlowPosterior posterior = inference_.run(model, exact, prior, context.seed, &workspace);
          timing = {{"seconds_before_writing", stopwatch.seconds()}};
          return write_flow_posterior(draft, posterior, data, exact, prior, settings);
        });
    note_warnings(results, data);
    return {Json{{"out", out_.string()}, {"seconds", stopwatch.seconds()}}.with(timing).with(results),
            summarise(results, out_)};
  }

 private:
  void require_match(const Setup& setup) const {
    std::vector<std::string> given;
    for (const auto& [name, path] : data_.strain_files()) given.push_back(name);
    if (fmt::to_string(fmt::join(given, ", ")) != setup.detectors())
      throw InputError(
          fmt::format("{} was trained for {}, but the strain is of {}. Train a model for those, or use "
                      "`orrery gw sample`",
                      model_.string(), setup.detectors(), fmt::join(given, ", ")));
    const Json trained = to_json(setup.conditioning);
    for (const auto& [name, value] : to_json(data_.conditioning()).members()) {
      if (name != "trigger" && value != trained[name])
        throw InputError(fmt::format("{} was trained with --{} {}, not {}", model_.string(), name,
                                     trained[name].number(), value.number()));
    }
  }

  std::filesystem::path model_;
  DataOptions data_;
  FlowInference inference_;
  std::filesystem::path out_;
  bool force_ = false;
};

}  // namespace

CommandEntry infer_command() {
  return {
      "gw infer", "Find an event's posterior with a trained flow, corrected by the exact likelihood",
      "orrery gw infer --model flow.safetensors --strain H1=H.hdf5 --strain L1=L.hdf5 --out runs/GW150914",
      make_command<Infer>};
}

}  // namespace orrery::app::gw
