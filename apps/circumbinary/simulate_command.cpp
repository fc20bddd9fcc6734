#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ranks.hpp>

#include "circumbinary/commands.hpp"
#include "circumbinary/simulation.hpp"
#include "common/progress.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app::circumbinary {
namespace {

class Simulate : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--input", input_, "A table with the columns e, mu and a");
    options.count("--draws", draws_, Population::draws_range, "Draw this many random systems instead");
    population_.declare(options);
    options.path("--out", out_, "The table to write, with fraction_stable and stable added");
    simulation_.horizon.declare(options);
    options.flag("--labels-only", simulation_.labels_only,
                 "Stop at a system's first lost orbit, and add only stable");
    options.count("--steps", simulation_.steps, {3, physics::Integration::most_steps},
                  "Steps per binary period, away from the stars");
    options.choice("--precision", precision_, {"auto", "float32", "float64"}, "Of those steps");
    options.flag("--force", force_, "Drop an unfinished run with other settings");
    options.require("--out");
    options.exclude("--input", {"--draws", "--mu", "--envelope"});
  }

  Outcome run(const Context& context) override {
    const Stopwatch stopwatch;
    if (input_.empty() && !draws_)
      throw InputError("give the systems to simulate, with --input FILE or --draws N");
    const auto partial = prepare_file(out_, {&input_, 1});
    simulation_.seed = context.seed;
    if (precision_ != "auto")
      simulation_.precision =
          precision_ == "float32" ? physics::Precision::float32 : physics::Precision::float64;

    SystemTable input =
        draws_ ? SystemTable{.systems = population_.draw(*draws_, context.seed)} : read_systems(input_);
    if (draws_) input.table = to_table(input.systems);
    const Json settings = Json{
        {"command", "circumbinary simulate"},
        {"rows", input.table.rows()},
        {"systems", fingerprint(input.systems)},
        {"seed", context.seed},
        {"labels-only", simulation_.labels_only},
        {"steps", simulation_.steps},
        {"precision",
         precision_}}.with(simulation_.horizon.to_json());

    Workspace workspace(partial, settings, force_);
    const LabelledSystems labelled = simulation_.run(std::move(input.systems), "Simulating", &workspace);
    if (!ranks::is_first()) return {};
    io::write_table(out_, with_labels(std::move(input.table), labelled));
    workspace.finish();

    const std::int64_t rows = std::ssize(labelled.stable);
    const std::int64_t stable = std::ranges::count(labelled.stable, 1.0);
    const double seconds = stopwatch.seconds();
    return {Json{{"out", out_.string()}, {"rows", rows}, {"stable", stable}, {"seconds", seconds}}.with(
                simulation_.horizon.to_json()),
            is_stream(out_)
                ? ""
                : fmt::format("{} of {} systems are stable for {} binary periods. Wrote {} in {}.\n", stable,
                              rows, simulation_.horizon.periods, out_.string(), format_duration(seconds))};
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path out_;
  std::optional<std::int64_t> draws_;
  Population population_;
  Simulation simulation_;
  std::string precision_ = "auto";
  bool force_ = false;
};

}  // namespace

CommandEntry simulate_command() {
  return {"circumbinary simulate", "Integrate planets around binary stars, and see which survive",
          "orrery circumbinary simulate --draws 10000 --mu 0.1 --out systems.csv", make_command<Simulate>};
}

}  // namespace orrery::app::circumbinary
