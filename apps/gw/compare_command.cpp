#include <fmt/format.h>

#include <orrery/ml/inference/statistics.hpp>

#include "common/report.hpp"
#include "common/run_folder.hpp"
#include "gw/commands.hpp"
#include "gw/figures.hpp"
#include "gw/posterior_files.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {
namespace {

using Pair = std::array<NamedPosterior, 2>;

Json compare(const Pair& pair) {
  Json parameters;
  Json worst;
  for (const std::string& name : quantity_names(pair[0].table)) {
    if (!pair[1].table.has(name)) continue;
    const std::vector<double> first = pair[0].table.numbers(name);
    const std::vector<double> second = pair[1].table.numbers(name);
    const double divergence = inference::jensen_shannon(first, second);
    parameters = parameters.with(
        {{name, Json{{"first", interval(first)}, {"second", interval(second)}, {"divergence", divergence}}}});
    if (!worst.has("largest_divergence") || divergence > worst["largest_divergence"].number())
      worst = {{"largest_divergence", divergence}, {"largest_in", name}};
  }
  if (!worst.has("largest_in"))
    throw InputError(fmt::format("{} and {} have no parameter in common", pair[0].name, pair[1].name));
  return worst.with({{"parameters", parameters}});
}

Grid comparison_grid(const Json& results, const Pair& pair) {
  Grid grid{{"Parameter", pair[0].name, pair[1].name, "JS (nat)"}};
  for (const auto& [name, row] : results["parameters"].members())
    grid.push_back({name, format_interval(row["first"]), format_interval(row["second"]),
                    fmt::format("{:.4f}", row["divergence"].number())});
  return grid;
}

std::string verdict(const Json& results, const Pair& pair) {
  const double by_chance =
      19.0 / 8 *
      (1 / static_cast<double>(pair[0].table.rows()) + 1 / static_cast<double>(pair[1].table.rows()));
  return fmt::format(
      "The largest Jensen-Shannon divergence is {:.4f} nat, in {}. Independent samples of these sizes would "
      "average {:.4f}.",
      results["largest_divergence"].number(), results["largest_in"].text(), by_chance);
}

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

  Outcome run(const Context& /*context*/) override {
    const Pair pair{{{paths_[0], read_posterior(paths_[0])}, {paths_[1], read_posterior(paths_[1])}}};
    const Json comparison = compare(pair);
    const Json settings{{"command", "gw compare"},
                        {"first", pair[0].name},
                        {"second", pair[1].name},
                        {"samples", fingerprint(comparison.dump())}};
    if (out_.empty()) out_ = "runs/gw-compare-" + fingerprint(settings.dump()).substr(0, 8);
    const Json results = run_in_folder(out_, settings, force_, [&](const Workspace&) {
      Report report(out_, "Two posteriors");
      report.paragraph(verdict(comparison, pair));
      report.table(comparison_grid(comparison, pair));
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
