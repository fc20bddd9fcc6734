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

std::vector<double> beyond(double (*limit)(double, double), std::span<const System> systems) {
  std::vector<double> stable;
  for (const System& system : systems)
    stable.push_back(system.a > limit(system.e, system.light_mass()) ? 1 : 0);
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
  enter(contender::holman_wiegert, beyond(physics::holman_wiegert, systems()));
  enter(contender::quarles, beyond(physics::quarles_fit2, systems()));
}

Contest::Contest(const SystemTable& input) : Contest(labelled_systems(input)) {
  if (input.table.has("paper_probability"))
    enter(contender::published, input.table.numbers("paper_probability"));
}

void Contest::enter(const Contender& contender, std::vector<double> probability) {
  entries_.emplace_back(contender, std::move(probability));
}

Json Contest::scores_within(double envelope) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < systems().size(); ++row)
    if (std::abs(offset(systems()[row])) <= envelope) rows.push_back(row);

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
  Json scores{{"all", scores_within(HUGE_VAL)}};
  for (const double envelope : envelopes)
    scores = scores.with({{fmt::to_string(envelope), scores_within(envelope)}});
  return scores;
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

}  // namespace orrery::app::circumbinary
