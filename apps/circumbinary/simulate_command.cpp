#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/io/table_pieces.hpp>

#include "circumbinary/commands.hpp"
#include "circumbinary/simulation.hpp"
#include "circumbinary/system_source.hpp"
#include "common/progress.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app::circumbinary {
namespace {

Simulation::Chunk chunk_of(SystemSource& source, std::int64_t first, std::int64_t count) {
  Simulation::Chunk chunk;
  for (std::int64_t row = first; row < first + count; ++row) {
    const SystemSource::Piece& piece = source.piece_at(row);
    chunk.systems.push_back(piece.rows[row - piece.first].system());
    if (!piece.periods.empty()) chunk.periods.push_back(piece.periods[row - piece.first]);
  }
  return chunk;
}

class Simulate : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--input", input_, "A table with the columns e, mu and a, or the same in real units");
    options.count("--draws", draws_, Population::draws_range, "Draw this many random systems instead");
    population_.declare(options);
    options.path("--out", out_, "The table to write, with fraction_stable and stable added");
    options.flag("--labels-only", simulation_.labels_only,
                 "Stop at a system's first lost orbit, and add only stable");
    options.count("--steps", steps_, {3, physics::Integration::most_steps},
                  "Steps per binary period, away from the stars (default to suit each system)");
    options.choice("--precision", precision_, {"auto", "float32", "float64"}, "Of those steps");
    options.flag("--force", force_, "Drop an unfinished run with other settings");
    given_.declare(options);
    horizon_.declare(options);
    options.require("--out");
    options.exclude("--input", {"--draws", "--envelope", "--binaries", "--focus"});
  }

  Outcome run(const Context& context) override {
    const Stopwatch stopwatch;
    const OutputLock lock = prepare_file(out_);
    SystemSource source = open_source(context.seed);
    simulation_.horizon = horizon_.common();
    simulation_.seed = context.seed;
    simulation_.steps = static_cast<int>(steps_.value_or(0));
    simulation_.context = &context;
    if (precision_ != "auto")
      simulation_.precision =
          precision_ == "float32" ? physics::Precision::float32 : physics::Precision::float64;
    const Json settings = Json{{"command", "circumbinary simulate"},
                               {"seed", context.seed},
                               {"labels-only", simulation_.labels_only},
                               {"steps", simulation_.steps},
                               {"precision", precision_}}
                              .with(source.settings())
                              .with(horizon_.to_json());

    const Workspace workspace(lock, settings, force_);
    const std::int64_t stable = simulate_and_write(source, workspace);
    workspace.finish();

    const std::int64_t rows = source.rows();
    const double seconds = stopwatch.seconds();
    return {Json{{"out", out_.string()}, {"rows", rows}, {"stable", stable}, {"seconds", seconds}}.with(
                horizon_.to_json()),
            is_stream(out_)
                ? ""
                : fmt::format("{} of {} systems are stable for {}. Wrote {} in {}.\n", stable, rows,
                              horizon_.describe(), out_.string(), format_duration(seconds))};
  }

 private:
  SystemSource open_source(std::uint64_t seed) const {
    const Given given = given_.read();
    if (draws_) return SystemSource::draws(population_.read(given), *draws_, seed, horizon_);
    if (!given.is_fixed())
      throw InputError("a distribution needs --draws N; with `predict` it stands for an uncertainty");
    if (!input_.empty()) return SystemSource::table(input_, given, horizon_);
    if (!given.centred().places_planet())
      throw InputError("give the systems to simulate, with --input FILE or --draws N, or one by its options");
    Given::require_valid(given.centred());
    return SystemSource::draws(population_.read(given), 1, seed, horizon_);
  }

  // Returns how many are stable.
  std::int64_t simulate_and_write(SystemSource& source, const Workspace& workspace) const {
    std::optional<io::TableWriter> writer;  // Only the first rank makes it.
    std::vector<double> waiting;            // The survivors of the rows that follow those written.
    std::int64_t written = 0;
    std::int64_t stable = 0;
    const auto write = [&](std::int64_t, std::span<const double> survivors) {
      if (!writer) writer.emplace(out_);
      waiting.insert(waiting.end(), survivors.begin(), survivors.end());
      while (!waiting.empty() && written + std::ssize(waiting) >= source.piece_at(written).end()) {
        const SystemSource::Piece& piece = source.piece_at(written);
        const LabelledSystems labelled = simulation_.labels(std::span(waiting).first(piece.rows.size()));
        io::Table table = piece.table;
        if (horizon_.varies()) table.add("periods", piece.periods);
        writer->write(with_labels(std::move(table), labelled));
        stable += std::ranges::count(labelled.stable, 1.0);
        waiting.erase(waiting.begin(), waiting.begin() + std::ssize(piece.rows));
        written = piece.end();
      }
    };
    run_sweep(simulation_.sweep("Simulating", source.rows(), std::bind_front(chunk_of, std::ref(source))),
              workspace, write);
    if (writer) writer->commit();
    return stable;
  }

  std::filesystem::path input_;
  std::filesystem::path out_;
  std::optional<std::int64_t> draws_;
  PopulationOptions population_;
  GivenOptions given_;
  HorizonOptions horizon_;
  Simulation simulation_;
  std::optional<std::int64_t> steps_;
  std::string precision_ = "auto";
  bool force_ = false;
};

}  // namespace

CommandEntry simulate_command() {
  return {"circumbinary simulate", "Integrate planets around binary stars, and see which survive",
          "orrery circumbinary simulate --draws 1000 --e-planet beta:0.87:3 --inclination isotropic --out "
          "systems.csv",
          make_command<Simulate>};
}

}  // namespace orrery::app::circumbinary
