#include <fmt/core.h>

#include "circumbinary/commands.hpp"
#include "circumbinary/scores.hpp"
#include "circumbinary/study.hpp"
#include "common/run_folder.hpp"

namespace orrery::app::circumbinary {
namespace {

std::string summarise(const Json& results, const std::filesystem::path& folder) {
  std::string text = fmt::format("Accuracy. {}\n", scores_legend);
  const auto add = [&](const std::string& title, const Json& part) {
    text += fmt::format("\n{}\n{}", title, to_text(accuracy_grid(part["scores"])));
  };
  add("General case", results["general"]);
  add("Slice mu = 0.1", results["slice"]);
  for (const Json& test : results["tests"].items()) add("On " + test["file"].text(), test);
  return text + fmt::format("\nThe report is {}\n", (folder / "report.html").string());
}

class Reproduce : public Command {
 public:
  void declare(Options& options) override {
    options.choice("--preset", preset_, {"quick", "default", "paper"},
                   "Seconds, minutes, or the paper's million systems");
    options.path("--out", out_, "The folder to write (default runs/circumbinary-PRESET)");
    options.paths("--test", test_paths_, "Also score on this labelled table");
    options.flag("--force", force_, "Replace the run in that folder");
  }

  Outcome run(const Context& context) override {
    if (out_.empty()) out_ = "runs/circumbinary-" + preset_;
    std::vector<TestFile> test_files;
    std::vector<Json> test_settings;
    for (const std::filesystem::path& path : test_paths_) {
      const SystemTable input = SystemTable::read(path);
      test_files.push_back({path.filename(), Contest(input)});
      test_settings.emplace_back(
          fmt::format("{} ({})", test_files.back().name, fingerprint(io::to_csv(input.table))));
    }
    const Json settings{{"command", "circumbinary reproduce"},
                        {"preset", preset_},
                        {"seed", context.seed},
                        {"test", test_settings}};
    const Json results = run_in_folder(
        out_, settings, force_, context, [&](const Workspace& workspace, const std::filesystem::path& draft) {
          return reproduce_study(Preset::named(preset_), context, test_files, draft, workspace);
        });
    return {Json{{"out", out_.string()}}.with(results), summarise(results, out_)};
  }

 private:
  std::string preset_ = "default";
  std::filesystem::path out_;
  std::vector<std::filesystem::path> test_paths_;
  bool force_ = false;
};

}  // namespace

CommandEntry reproduce_command() {
  return {"circumbinary reproduce", "Reproduce Lam & Kipping 2018, from simulation to report",
          "orrery circumbinary reproduce --preset quick --out runs/quick", make_command<Reproduce>};
}

}  // namespace orrery::app::circumbinary
