#include <fmt/format.h>

#include <orrery/core/in_order.hpp>

#include "common/run_folder.hpp"
#include "gw/commands.hpp"
#include "gw/comparison.hpp"
#include "gw/posterior_files.hpp"

namespace orrery::app::gw {
namespace {

class Compare : public Command {
 public:
  void declare(Options& options) override {
    options.path("FIRST", paths_[0], "A posterior: a run's folder, a table, or bilby's JSON");
    options.path("SECOND", paths_[1], "The one to judge it by");
    options.path("--out", out_, "The folder for the figures (default runs/gw-compare-...)");
    options.flag("--force", force_, "Replace the comparison in that folder");
    options.require("FIRST");
    options.require("SECOND");
  }

  Outcome run(const Context& context) override {
    std::array<NamedPosterior, 2> pair;
    for_each_in_order(2, [&](Index which) {
      return [&, which, table = read_posterior(paths_[which])]() mutable {
        pair[which] = {paths_[which], std::move(table)};
      };
    });
    const Json comparison = compare(pair);
    const Json settings{{"command", "gw compare"},
                        {"first", pair[0].name},
                        {"second", pair[1].name},
                        {"samples", fingerprint(comparison.dump())}};
    if (out_.empty()) out_ = "runs/gw-compare-" + fingerprint(settings.dump()).substr(0, 8);
    const Json results = run_in_folder(
        out_, settings, force_, context, [&](const Workspace&, const std::filesystem::path& draft) {
          Report report(draft, "Two posteriors");
          report.paragraph(verdict(comparison, pair) +
                           " The table gives medians, with the 5% and 95% points.");
          report.table(comparison_grid(comparison, pair));
          report.figure(summary_plot(pair));
          report.figure(corner_plot(pair));
          Json areas;
          if (comparison["parameters"].has("ra") && comparison["parameters"].has("dec")) {
            const SkyMap sky = sky_map(pair);
            report.figure(sky.figure);
            areas = {{"sky_area_90", std::vector<Json>{sky.areas[0], sky.areas[1]}}};
          }
          report.write();
          return comparison.with(areas);
        });
    return {Json{{"out", out_.string()}}.with(results),
            fmt::format("{}\n{}\nThe report is {}\n", to_text(comparison_grid(results, pair)),
                        verdict(results, pair), (out_ / "report.html").string())};
  }

 private:
  std::array<std::filesystem::path, 2> paths_;
  std::filesystem::path out_;
  bool force_ = false;
};

}  // namespace

CommandEntry compare_command() {
  return {"gw compare", "Overlay two posteriors, and tabulate how they differ",
          "orrery gw compare runs/GW150914 bilby_result.json --out comparison", make_command<Compare>};
}

}  // namespace orrery::app::gw
