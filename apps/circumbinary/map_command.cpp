#include <algorithm>

#include <fmt/format.h>

#include <orrery/core/ranks.hpp>

#include "circumbinary/commands.hpp"
#include "circumbinary/map_figure.hpp"
#include "circumbinary/prediction.hpp"
#include "common/progress.hpp"
#include "common/run_folder.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app::circumbinary {
namespace {

namespace fs = std::filesystem;

// The quantities that are the same all over the map.
std::string describe_constants(std::span<const Elements> cells) {
  std::vector<std::string> parts;
  for (const Quantity& quantity : quantities) {
    if (quantity.has_real_units()) break;
    const double value = cells.front().completed().*quantity.member;
    if (value == cells.back().completed().*quantity.member)
      parts.push_back(fmt::format("{} = {:.4g}", quantity.name, value));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

// The five quantities of a simulation, and those on the axes.
io::Table table_of(const MapGrid& grid, std::span<const Elements> cells) {
  io::Table table;
  for (const Quantity& quantity : quantities) {
    if (quantity.has_real_units() && &quantity != grid.x.quantity && &quantity != grid.y.quantity) continue;
    std::vector<double> values;
    for (const Elements& cell : cells) values.push_back(cell.completed().*quantity.member);
    table.add(quantity.name, std::move(values));
  }
  return table;
}

class Map : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.text("-x,--x", x_, "A parameter, with a range if wished: e:0:0.5, or mu:0.001:0.5:log");
    options.text("-y,--y", y_, "Another");
    options.count("--size", size_, {2, 2000}, "Cells along each side");
    options.choice("--method", method_, {"simulate", "predict"},
                   "Integrate every cell, or ask the classifiers");
    options.path("--model", model_path_, "To predict with, instead of the built-in ones");
    options.path("--input", input_, "Take the system from a row of this table");
    options.text("--row", row_, "That row's entry in the column name, or its number from 1");
    options.path("--out", out_, "The folder to write");
    options.flag("--force", force_, "Replace the map in that folder");
    given_.declare(options);
    horizon_.declare(options);
  }

  Outcome run(const Context& context) override {
    if (!model_path_.empty()) method_ = "predict";
    const MapGrid grid = choose_grid();
    Json settings{{"command", "circumbinary map"}, {"method", method_},
                  {"x", grid.x.to_json()},         {"y", grid.y.to_json()},
                  {"system", to_json(grid.base)},  {"planet", planet_name_},
                  {"seed", context.seed}};
    if (method_ == "predict") {
      predictor_ = Predictor::load(model_path_, context);
      horizon_.default_to(predictor_.horizon);
      predictor_.horizon = horizon_.common();
      settings = settings.with(predictor_.settings());
    }
    refuse_to_overwrite();
    const Json results = run_in_folder(out_, settings.with(horizon_.to_json()), force_, context,
                                       [&](const Workspace& workspace, const std::filesystem::path& draft) {
                                         return make_map(grid, context, workspace, draft);
                                       });
    if (!ranks::is_first()) return {};
    return {Json{{"out", out_.string()}}.with(results),
            fmt::format("{} of {} cells are stable for {}. The map is {}, and its table {}.\n",
                        results["stable"].dump(), results["cells"].dump(), horizon_.describe(),
                        (out_ / "map.svg").string(), (out_ / "map.csv").string())};
  }

 private:
  void refuse_to_overwrite() const {
    for (const char* name : {"map.csv", "map.gp", "map.svg"}) {
      if (std::error_code ignored; fs::equivalent(out_ / name, input_, ignored))
        throw InputError(
            fmt::format("{} is both an input and an output; give another --out", input_.string()));
      if (!force_ && fs::exists(out_ / name) && !fs::exists(out_ / "results.json") &&
          !fs::exists(out_ / "orrery.partial"))
        throw InputError(fmt::format("{} already has a {}. Give another --out, or --force to replace it",
                                     out_.string(), name));
    }
  }

  Elements read_row(const Given& given) {
    const SystemTable input = SystemTable::read(input_, {}, Needs::binary);
    const io::Table& table = input.table;
    if (row_.empty() && table.rows() > 1)
      throw InputError(fmt::format("{} has {} rows; choose one with --row", input_.string(), table.rows()));
    for (Index row = 0; row < table.rows(); ++row) {
      const std::string name = table.has("name") ? table.text(row, "name") : "";
      if (!row_.empty() && row_ != name && row_ != std::to_string(row + 1)) continue;
      if (!name.empty()) planet_name_ = name;
      Elements system = input.rows[row];
      for (const auto& [quantity, value] : given.items) system = system.with(*quantity, value.median());
      return system;
    }
    throw InputError(fmt::format("{} has no row with the name or number \"{}\"", input_.string(), row_));
  }

  MapGrid choose_grid() {
    const Given given = given_.read();
    if (!given.is_fixed()) throw InputError("a map takes plain numbers, without errors or distributions");
    if (input_.empty() && !row_.empty()) throw InputError("--row needs --input");
    const Axis x = Axis::parse(x_, "-x", size_);
    const Axis y = Axis::parse(y_, "-y", size_);
    Elements base = input_.empty() ? given.centred() : read_row(given);
    if (given.items.empty() && input_.empty()) base.mu = paper_least_mu;
    if (const auto fault = base.find_fault(false); fault && !is_omission(*fault))
      Given::require_valid(base, false);
    return {base, x, y};
  }

  Json make_map(const MapGrid& grid, const Context& context, const Workspace& workspace,
                const fs::path& folder) const {
    const Stopwatch stopwatch;
    const std::vector<Elements> cells = grid.cells();
    std::vector<System> systems;
    std::vector<std::int64_t> periods;
    for (const Elements& cell : cells) {
      systems.push_back(cell.system());
      periods.push_back(horizon_.periods_for(cell));
    }
    io::Table table = table_of(grid, cells);
    if (horizon_.varies()) table.add("periods", periods);
    MapLabels labels{.title = fmt::format("{}; {}", describe_constants(cells), horizon_.describe()),
                     .column = "fraction_stable",
                     .meaning = "Share of orbits that survive",
                     .planet = planet_name_};
    Json results{{"cells", table.rows()}};
    if (method_ == "predict") {
      const Predictions predictions = predictor_(systems, periods, &workspace);
      table = predictions.added_to(std::move(table));
      labels.column = "probability";
      labels.meaning = "Predicted probability of stability";
      results = results.with({{"methods", Tally(predictions).methods()}});
    } else {
      const Simulation simulation{.horizon = horizon_.common(), .seed = context.seed, .context = &context};
      table = with_labels(std::move(table),
                          simulation.run(std::move(systems), "Simulating", &workspace, periods));
    }
    results = results.with({{"stable", std::ranges::count(table.numbers("stable"), 1.0)}});
    if (ranks::is_first()) draw(map_figure(grid, std::move(table), labels), folder);
    return results.with({{"seconds", stopwatch.seconds()}});
  }

  std::string x_ = "e";
  std::string y_ = "a";
  std::int64_t size_ = 200;
  std::string method_ = "simulate";
  fs::path model_path_;
  fs::path input_;
  std::string row_;
  fs::path out_ = "runs/circumbinary-map";
  bool force_ = false;
  GivenOptions given_;
  HorizonOptions horizon_;
  Predictor predictor_;
  std::string planet_name_ = "The planet";
};

}  // namespace

CommandEntry map_command() {
  return {"circumbinary map", "Draw stability over two parameters, with the published criteria",
          "orrery circumbinary map -x e -y a --mu 0.23 -e 0.16 -a 3.14 --out kepler16", make_command<Map>};
}

}  // namespace orrery::app::circumbinary
