#include <fmt/core.h>

#include <orrery/core/ranks.hpp>

#include "common/run_folder.hpp"
#include "common/spanning_command.hpp"
#include "gw/commands.hpp"
#include "gw/flow/calibration.hpp"

namespace orrery::app::gw {
namespace {

class Calibrate : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--model", model_, "A flow from `gw train`");
    options.path("--out", out_, "The folder to write");
    options.count("--injections", calibration_.injections, {5, 1e6},
                  "Events to draw from the model's prior, in its noise");
    calibration_.inference.declare(options);
    options.flag("--force", force_, "Replace the run in that folder");
    options.require("--model");
  }

  Outcome run(const Context& context) override {
    const Model model = Model::load(model_);
    const Json settings = Json{{"command", "gw calibrate"},
                               {"seed", context.seed},
                               {"model", model.identity()},
                               {"injections", calibration_.injections}}
                              .with(calibration_.inference.to_json());
    const Json results = run_in_folder(
        out_, settings, force_, context, [&](const Workspace& workspace, const std::filesystem::path& draft) {
          calibration_.inference.device =
              context.device_for(model.work(calibration_.injections * calibration_.inference.draws));
          return calibration_.run(model, context.seed, draft, workspace);
        });
    if (!ranks::is_first()) return {};
    return {Json{{"out", out_.string()}}.with(results),
            fmt::format("{}\n{}\nThe report is {}\n", to_text(p_value_grid(results)),
                        describe_calibration(results), (out_ / "report.html").string())};
  }

 private:
  std::filesystem::path model_;
  std::filesystem::path out_ = "runs/gw-calibrate";
  Calibration calibration_;
  bool force_ = false;
};

}  // namespace

CommandEntry calibrate_command() {
  return {"gw calibrate", "Test a flow on injections: the P-P plot, and the spread of its efficiency",
          "orrery gw calibrate --model flow.safetensors --out runs/calibration", make_command<Calibrate>};
}

}  // namespace orrery::app::gw
