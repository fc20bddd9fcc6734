#include "circumbinary/table_prediction.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/in_order.hpp>
#include <orrery/core/io/table_pieces.hpp>
#include <orrery/core/ranks.hpp>

#include "circumbinary/critical.hpp"
#include "circumbinary/system_source.hpp"
#include "circumbinary/uncertainty.hpp"
#include "common/interrupt.hpp"

namespace orrery::app::circumbinary {
namespace {

struct Run : TablePrediction {
  const std::filesystem::path& input_path;
  const std::filesystem::path& out;
  bool force;

  Outcome finish() const {
    const OutputLock lock = prepare_file(out);
    const io::TablePieces pieces(input_path, SystemTable::column_names());
    // Error bars and critical axes take hundreds of predictions a row, so beside them a table is small.
    if (given.is_fixed() && !adds_critical && !SystemTable{pieces.read(0)}.has_errors())
      return predict_in_pieces(pieces, lock);
    return predict_whole(pieces.count() == 1
                             ? pieces.read(0)
                             : io::read_table_with_some(input_path, SystemTable::column_names()),
                         lock);
  }

  // Reads the table twice, and keeps only the answers in between.
  Outcome predict_in_pieces(const io::TablePieces& pieces, const OutputLock& lock) const {
    std::vector<Predictor::Draft> drafts(pieces.count());
    std::vector<std::vector<std::int64_t>> periods(pieces.count());
    std::string systems;
    Index rows = 0;
    for_each_in_order(pieces.count(), [&](Index piece) {
      const SystemTable input = SystemTable::from(pieces.read(piece), given);
      periods[piece] = periods_of_rows(input, horizon);
      drafts[piece] = predictor.draft(input.systems(), periods[piece]);
      return [&, print = fingerprint(input.rows), count = input.table.rows()] {
        systems = systems.empty() ? print : fingerprint(systems + print);
        rows += count;
      };
    });
    const Workspace workspace(lock, settings(systems, "none"), force);
    predictor.simulate_uncovered(drafts, &workspace);
    if (ranks::is_first()) {
      io::TableWriter writer(out);
      writer.write(pieces.count(), [&](Index piece) {
        throw_if_interrupted();
        io::Table table = pieces.read(piece);
        if (horizon.varies()) table.add("periods", periods[piece]);
        return drafts[piece].predictions.added_to(std::move(table));
      });
      writer.commit();
    }
    workspace.finish();
    Tally tally;
    for (const Predictor::Draft& draft : drafts) tally.add(draft.predictions);
    return describe_table(rows, tally);
  }

  Outcome predict_whole(io::Table whole, const OutputLock& lock) const {
    SystemTable input =
        SystemTable::from(std::move(whole), given, adds_critical ? Needs::binary : Needs::planet);
    const bool has_planets = std::ranges::any_of(input.rows, &Elements::places_planet);
    if (has_planets && adds_critical) input = SystemTable::from(std::move(input.table), given);
    const std::string errors = input.has_errors() ? fingerprint(io::to_csv(input.table)) : "none";
    const Workspace workspace(lock, settings(fingerprint(input.rows), errors), force);

    io::Table table = input.table;
    std::optional<Tally> tally;
    if (has_planets) {
      const Predictions predictions = of_rows(input, &workspace);
      if (horizon.varies()) table.add("periods", periods_of_rows(input, horizon));
      table = predictions.added_to(std::move(table));
      tally.emplace(predictions);
    }
    if (adds_critical) add_critical(table, input.rows, workspace);
    if (ranks::is_first()) io::write_table(out, table);
    workspace.finish();
    return describe_table(table.rows(), tally);
  }

  Json settings(const std::string& systems, const std::string& errors) const {
    return Json{
        {"command", "circumbinary predict"}, {"systems", systems}, {"errors", errors}, {"samples", samples}}
        .with(given.to_json())
        .with(predictor.settings())
        .with(horizon.to_json());
  }

  Outcome describe_table(Index rows, const std::optional<Tally>& tally) const {
    Outcome outcome{Json{{"out", out.string()}, {"rows", rows}}.with(horizon.to_json())};
    if (tally) {
      outcome.json = outcome.json.with({{"stable", tally->stable}, {"methods", tally->methods()}});
      outcome.text = fmt::format("{} of {} systems are stable for {} ({}). ", tally->stable, rows,
                                 horizon.describe(), tally->describe_methods());
    }
    outcome.text = is_stream(out) ? "" : fmt::format("{}Wrote {}.\n", outcome.text, out.string());
    return outcome;
  }

  void add_critical(io::Table& table, std::span<const Elements> rows, const Workspace& workspace) const {
    std::vector<double> axes = critical_axes(predictor, rows, horizon, &workspace);
    table.add("a_critical", axes);
    for (std::size_t row = 0; row < rows.size(); ++row) axes[row] *= rows[row].completed().a_bin;
    if (std::ranges::any_of(axes, [](double au) { return !std::isnan(au); })) table.add("a_p_critical", axes);
  }
};

}  // namespace

Predictions TablePrediction::of_rows(const SystemTable& input, const Workspace* workspace) const {
  const std::vector<std::int64_t> periods = periods_of_rows(input, horizon);
  if (given.is_fixed() && !input.has_errors()) return predictor(input.systems(), periods, workspace);
  return predict_within_errors(predictor, input.rows, input.uncertainties(given), samples, horizon,
                               workspace);
}

Outcome TablePrediction::write(const std::filesystem::path& input, const std::filesystem::path& out,
                               bool force) const {
  return Run{*this, input, out, force}.finish();
}

}  // namespace orrery::app::circumbinary
