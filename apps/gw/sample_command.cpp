#include "common/progress.hpp"
#include "common/run_folder.hpp"
#include "gw/checks.hpp"
#include "gw/commands.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {
namespace {

class Sample : public Command {
 public:
  void declare(Options& options) override {
    data_.declare(options);
    options.path("--prior", prior_, "A bilby .prior file (default that of Green & Gair)");
    options.path("--out", out_, "The folder to write");
    waveform_.declare(options);
    sampler_.declare(options);
    options.flag("--force", force_, "Replace the run in that folder");
    options.require("--out");
  }

  Outcome run(const Context& context) override {
    const Stopwatch stopwatch;
    const SourcePrior prior = SourcePrior::read(prior_, data_.conditioning().trigger);
    const Data data = data_.load();
    const Likelihood exact(data.observation, waveform_.make());
    require_usable(prior, exact);

    const Json settings = Json{{"command", "gw sample"}, {"seed", context.seed}}
                              .with(data.settings())
                              .with(waveform_.to_json())
                              .with(sampler_.to_json())
                              .with(prior.description());
    const Json results = run_in_folder(
        out_, settings, force_, context, [&](const Workspace& workspace, const std::filesystem::path& draft) {
          const Posterior posterior = sampler_.run(exact, prior, context.seed, &workspace);
          return write_posterior(draft, posterior, data, exact, prior, settings);
        });
    note_warnings(results, data);
    return {Json{{"out", out_.string()}, {"seconds", stopwatch.seconds()}}.with(results),
            summarise(results, out_)};
  }

 private:
  DataOptions data_;
  WaveformChoice waveform_;
  Sampler sampler_;
  std::filesystem::path prior_;
  std::filesystem::path out_;
  bool force_ = false;
};

}  // namespace

CommandEntry sample_command() {
  return {
      "gw sample", "Find the exact posterior of a binary black hole from strain",
      "orrery gw sample --strain H1=H.hdf5 --strain L1=L.hdf5 --trigger 1126259462.391 --out runs/GW150914",
      make_command<Sample>};
}

}  // namespace orrery::app::gw
