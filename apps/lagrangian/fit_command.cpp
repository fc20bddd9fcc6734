#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/io/file.hpp>

#include "common/model_output.hpp"
#include "common/run_folder.hpp"
#include "lagrangian/commands.hpp"
#include "lagrangian/fit_report.hpp"
#include "lagrangian/model.hpp"
#include "lagrangian/recordings.hpp"

namespace orrery::app::lagrangian {
namespace {

std::string fingerprint_of(const std::vector<physics::Recording>& recordings) {
  std::string all;
  for (const physics::Recording& recording : recordings) {
    all += fingerprint(recording.times);
    for (const auto* columns : {&recording.positions, &recording.velocities, &recording.forces})
      for (const physics::Samples& column : *columns) all += fingerprint(column);
  }
  return fingerprint(all);
}

class FitRecordings : public Command {
 public:
  void declare(Options& options) override {
    options.path("--out", out_, "The model to write, a .safetensors file");
    options.path("--report", report_, "The folder for the report (default the model's name with -report)");
    options.flag("--force", force_, "Replace a finished model, or an unfinished run with other settings");
    recordings_.declare(options);
    options.heading("Model");
    options.choice("--form", form_, {"best", "chain", "series", "network"},
                   "The one that forecasts best, or this one");
    options.number("--horizon", horizon_, {1e-300, 1e300},
                   "The length of those forecasts (default one or two periods)");
  }

  Outcome run(const Context& context) override {
    const ModelOutput output(out_);
    if (report_.empty()) report_ = out_.parent_path() / (out_.stem().string() + "-report");
    const std::vector<physics::Recording> recordings = recordings_.read();
    const Json settings = recordings_.to_json().with({{"recordings", fingerprint_of(recordings)},
                                                      {"form", form_},
                                                      {"horizon", horizon_.value_or(0)},
                                                      {"seed", context.seed}});

    const bool may_replace_report = force_ || output.has_unfinished_run();
    return describe(output.produce<Model>(settings, force_, [&](const Workspace& workspace) {
      prepare_report(may_replace_report);
      const physics::Identification fit = identify(recordings, context.seed, workspace / "");
      const Model model{.machine = fit.machine, .results = summarise(fit, recordings_.names())};
      replace_files(prepare_folder(report_), context,
                    [&](const std::filesystem::path& draft) { write_fit_report(draft, fit, model.results); });
      return model;
    }));
  }

 private:
  void prepare_report(bool may_replace) const {
    namespace fs = std::filesystem;
    // A figure's table might have the name of a recording.
    for (const fs::path& file : recordings_.files())
      if (std::error_code ignored; fs::equivalent(fs::absolute(file).parent_path(), report_, ignored))
        throw InputError(fmt::format("{} is both an input and in the report's folder; give another --report",
                                     file.string()));
    // The default folder is named after the model, so it is that model's to write again. Any other might hold
    // another run's report.
    const bool is_default = report_.filename() == out_.stem().string() + "-report";
    if (!may_replace && !is_default && fs::exists(report_ / "report.html"))
      throw InputError(fmt::format(
          "{} already has a report.html. Give another --report, or --force to replace it", report_.string()));
    const bool is_new = !fs::exists(report_);
    make_folder(report_);
    io::require_writable(report_ / "report.html");
    if (is_new) fs::remove(report_);
  }

  physics::Identification identify(const std::vector<physics::Recording>& recordings, std::uint64_t seed,
                                   const std::filesystem::path& checkpoints) const {
    Progress progress("Fitting", 100);
    physics::IdentifyOptions options{.angles = recordings_.angles(),
                                     .degrees = recordings_.degrees(),
                                     .horizon = horizon_.value_or(0),
                                     .names = recordings_.names(),
                                     .seed = seed,
                                     .checkpoints = checkpoints,
                                     .on_progress = [&](double share, std::string_view stage) {
                                       progress.update(std::llround(100 * share), stage);
                                     }};
    const Names& forms = physics::machine_form_names();
    if (form_ != "best")
      options.form = static_cast<physics::MachineForm>(std::ranges::find(forms, form_) - forms.begin());
    return physics::identify(recordings, options);
  }

  Outcome describe(const Model& model) const {
    const Json& summary = model.results;
    for (const Json& remark : summary["remarks"].items()) note("Note: " + remark.text());
    const std::string report = (report_ / "report.html").string();
    std::string text = fmt::format("{}\n\n{}\n", describe_choice(summary), to_text(candidates_grid(summary)));
    if (summary.has("chain"))
      text += fmt::format("{}\n\n{}\n", describe_chain(summary), to_text(chain_grid(summary)));
    return {Json{{"out", out_.string()}, {"report", report}, {"settings", model.settings}}.with(summary),
            text + fmt::format("The model is {}, and the report is {}.\n", out_.string(), report)};
  }

  std::filesystem::path out_ = "model.safetensors";
  std::filesystem::path report_;
  bool force_ = false;
  RecordingOptions recordings_;
  std::string form_ = "best";
  std::optional<double> horizon_;
};

}  // namespace

CommandEntry fit_command() {
  return {"lagrangian fit", "Learn a real machine's dynamics from recordings of its motion",
          "orrery lagrangian fit swing.csv --time t --angles theta1,theta2 --out model.safetensors",
          make_command<FitRecordings>};
}

}  // namespace orrery::app::lagrangian
