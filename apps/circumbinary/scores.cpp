#include "circumbinary/scores.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include <orrery/ml/metrics.hpp>
#include <orrery/physics/stability_criteria.hpp>

namespace orrery::app::circumbinary {
namespace {

constexpr std::array envelopes{0.33, 0.2, 0.1, 0.05, 0.02, 0.01};

std::vector<double> beyond(double (*limit)(const System&), std::span<const System> systems) {
  std::vector<double> stable;
  for (const System& system : systems) stable.push_back(system.a > limit(system) ? 1 : 0);
  return stable;
}

Grid grid_of(const Json& scores, std::span<const char* const> metrics) {
  Grid grid{{"Within"}, {"Systems"}};
  for (const auto& [name, envelope] : scores.members()) {
    grid[0].push_back(name == "all" ? name : fmt::format("{:g}%", 100 * std::stod(name)));
    grid[1].push_back(envelope["rows"].dump());
  }
  for (const char* metric : metrics) {
    for (const Contender& contender : contenders_in(scores)) {
      auto& row = grid.emplace_back();
      row.push_back(metrics.size() == 1 ? contender.title : fmt::format("{}: {}", metric, contender.title));
      for (const auto& [name, envelope] : scores.members()) {
        const double score = score_of(envelope, contender, metric);
        row.push_back(std::isnan(score) ? "-" : fmt::format("{:.3f}", score));
      }
    }
  }
  return grid;
}

}  // namespace

Contest::Contest(LabelledSystems truth) : truth_(std::move(truth)) {
  enter(contender::holman_wiegert, beyond(holman_wiegert_limit, systems()));
  enter(contender::quarles, beyond(quarles_limit, systems()));
  if (are_circular_and_prograde(systems())) return;
  enter(contender::georgakarakos, beyond(physics::georgakarakos_outer, systems()));
  enter(contender::refitted, beyond(physics::georgakarakos_refitted, systems()));
}

Contest::Contest(const SystemTable& input) : Contest(labelled_systems(input)) {
  if (input.table.has("paper_probability"))
    enter(contender::published, input.table.numbers("paper_probability"));
}

void Contest::enter(const Contender& contender, std::vector<double> probability) {
  entries_.emplace_back(contender, std::move(probability));
}

Json Contest::scores_within(double envelope, std::span<const double> offsets) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < systems().size(); ++row)
    if (std::abs(offsets[row]) <= envelope) rows.push_back(row);

  Json scores{{"rows", std::ssize(rows)}};
  for (const auto& [contender, probability] : entries_) {
    Confusion confusion;
    for (const std::size_t row : rows) confusion.add(probability[row] >= 0.5, truth_.stable[row] == 1);
    scores = scores.with({{contender.key, Json{{"accuracy", confusion.accuracy()},
                                               {"precision", confusion.precision()},
                                               {"recall", confusion.recall()}}}});
  }
  return scores;
}

Json Contest::scores() const {
  std::vector<double> offsets(systems().size());
  std::ranges::transform(systems(), offsets.begin(), offset);
  Json scores{{"all", scores_within(HUGE_VAL, offsets)}};
  for (const double envelope : envelopes)
    scores = scores.with({{fmt::to_string(envelope), scores_within(envelope, offsets)}});
  return scores;
}

std::string Contest::legend() const {
  if (are_circular_and_prograde(systems())) return scores_legend;
  return "Each column takes the systems within that share of the refitted Georgakarakos line, or of the "
         "Holman-Wiegert line for a circular planet in the plane. Positive means stable.";
}

Json Contest::calibration(std::span<const double> probability) const {
  struct Bin {
    double rows = 0, predicted = 0, stable = 0;
  };
  std::array<Bin, 10> bins{};
  for (std::size_t row = 0; row < probability.size(); ++row) {
    Bin& bin = bins[std::min(bins.size() - 1, static_cast<std::size_t>(probability[row] * bins.size()))];
    bin = {bin.rows + 1, bin.predicted + probability[row], bin.stable + truth_.stable[row]};
  }
  std::vector<Json> filled;
  double mean_gap = 0;
  for (const auto [rows, predicted, stable] : bins) {
    if (rows == 0) continue;
    filled.push_back(
        {{"rows", static_cast<Index>(rows)}, {"probability", predicted / rows}, {"stable", stable / rows}});
    mean_gap += std::abs(predicted - stable) / static_cast<double>(probability.size());
  }
  return {{"mean_gap", mean_gap}, {"bins", filled}};
}

std::vector<Contender> contenders_in(const Json& scores) {
  std::vector<Contender> present;
  for (const Contender& contender : contender::all)
    if (std::ranges::any_of(scores.members(),
                            [&](const Json::Member& envelope) { return envelope.second.has(contender.key); }))
      present.push_back(contender);
  return present;
}

double score_of(const Json& envelope, const Contender& contender, const char* metric) {
  return envelope.has(contender.key) ? envelope[contender.key][metric].number() : NAN;
}

Grid accuracy_grid(const Json& scores) { return grid_of(scores, std::span(metric_names).first(1)); }

Grid full_scores_grid(const Json& scores) { return grid_of(scores, metric_names); }

Grid calibration_grid(const Json& calibration) {
  Grid grid{{"Probability"}, {"Share stable"}, {"Systems"}};
  for (const Json& bin : calibration["bins"].items()) {
    grid[0].push_back(fmt::format("{:.3f}", bin["probability"].number()));
    grid[1].push_back(fmt::format("{:.3f}", bin["stable"].number()));
    grid[2].push_back(bin["rows"].dump());
  }
  return grid;
}

}  // namespace orrery::app::circumbinary
