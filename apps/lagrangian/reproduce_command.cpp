#include <fmt/core.h>

#include "common/run_folder.hpp"
#include "lagrangian/commands.hpp"
#include "lagrangian/study.hpp"

namespace orrery::app::lagrangian {
namespace {

class Reproduce : public Command {
 public:
  void declare(Options& options) override {
    options.choice("--system", system_, System::names(), "Which of the three experiments");
    options.choice("--preset", plan_.preset, {"quick", "default", "paper"},
                   "Seconds, minutes, or the published networks as well");
    options.count("--epochs", plan_.epochs, {1, 1e5}, "With --preset paper, train those for only this long");
    options.path("--out", out_, "The folder to write (default runs/lagrangian-SYSTEM-PRESET)");
    options.flag("--force", force_, "Replace the run in that folder");
  }

  Outcome run(const Context& context) override {
    if (plan_.epochs && plan_.preset != "paper") throw InputError("--epochs applies only to --preset paper");
    if (out_.empty()) out_ = fmt::format("runs/lagrangian-{}-{}", system_, plan_.preset);
    plan_.system = System::named(system_);
    plan_.seed = context.seed;
    Json settings{{"command", "lagrangian reproduce"},
                  {"system", system_},
                  {"preset", plan_.preset},
                  {"seed", context.seed}};
    if (plan_.epochs) settings = settings.with({{"epochs", *plan_.epochs}});
    const Json results = run_in_folder(out_, settings, force_, context,
                                       [&](const Workspace& workspace, const std::filesystem::path& draft) {
                                         return reproduce_study(plan_, draft, workspace, context);
                                       });
    return {Json{{"out", out_.string()}}.with(results),
            fmt::format("{}\nThe report is {}\n", to_text(results_grid(results)),
                        (out_ / "report.html").string())};
  }

 private:
  std::string system_ = "pendulum";
  StudyPlan plan_;
  std::filesystem::path out_;
  bool force_ = false;
};

}  // namespace

CommandEntry reproduce_command() {
  return {"lagrangian reproduce", "Reproduce Cranmer et al. 2020, from simulation to report",
          "orrery lagrangian reproduce --preset quick --out runs/quick", make_command<Reproduce>};
}

}  // namespace orrery::app::lagrangian
