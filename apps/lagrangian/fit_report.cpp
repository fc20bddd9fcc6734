#include "lagrangian/fit_report.hpp"

#include <fmt/format.h>

#include <orrery/core/ops.hpp>

#include "lagrangian/fit_figures.hpp"

namespace orrery::app::lagrangian {
namespace {

template <class Item>
Json list_of(const std::vector<Item>& items) {
  return std::vector<Json>(items.begin(), items.end());
}

Json summarise(const physics::ChainFit& chain) {
  Json parameters;
  for (const auto& [name, value, uncertainty] : chain.parameters)
    parameters = parameters.with({{name, Json{{"value", value}, {"uncertainty", uncertainty}}}});
  return {{"angles", chain.relative ? "relative" : "absolute"},
          {"signs", list_of(chain.signs)},
          {"solver", chain.by_ceres ? "ceres" : "orrery"},
          {"knows_forces", chain.machine.knows_forces},
          {"parameters", parameters}};
}

}  // namespace

Json summarise(const physics::Identification& fit, const Names& names) {
  Json candidates;
  for (const auto& [form, parameters, held_out] : fit.candidates) {
    candidates =
        candidates.with({{name_of(form), Json{{"parameters", parameters},
                                              {"errors", list_of(select(held_out.errors, 0, -1).to_vector())},
                                              {"typical_error", held_out.typical_error}}}});
  }
  const Json summary{{"form", name_of(fit.form)},
                     {"coordinates", list_of(names)},
                     {"noise", list_of(fit.states.noise.to_vector())},
                     {"horizon", fit.horizon},
                     {"forecasts", fit.candidates[0].held_out.starts.size()},
                     {"candidates", candidates},
                     {"remarks", list_of(fit.remarks)}};
  return fit.chain ? summary.with({{"chain", summarise(*fit.chain)}}) : summary;
}

Grid candidates_grid(const Json& summary) {
  Grid grid{{"Model", "Parameters"}, {"(noise)", ""}};
  for (const Json& name : summary["coordinates"].items()) grid[0].push_back("Error in " + name.text());
  grid[0].emplace_back("Typical, of a swing");
  for (const Json& noise : summary["noise"].items()) grid[1].push_back(fmt::format("{:.2e}", noise.number()));
  grid[1].emplace_back();
  for (const auto& [form, candidate] : summary["candidates"].members()) {
    std::vector<std::string> row{form, candidate["parameters"].dump()};
    for (const Json& error : candidate["errors"].items())
      row.push_back(fmt::format("{:.2e}", error.number()));
    row.push_back(fmt::format("{:.3g}%", 100 * candidate["typical_error"].number()));
    grid.insert(grid.end() - 1, row);
  }
  return grid;
}

Grid chain_grid(const Json& summary) {
  Grid grid{{"Parameter", "Value", "Uncertainty"}};
  for (const auto& [name, parameter] : summary["chain"]["parameters"].members())
    grid.push_back({name, fmt::format("{:.6g}", parameter["value"].number()),
                    fmt::format("{:.2g}", parameter["uncertainty"].number())});
  return grid;
}

std::string describe_choice(const Json& summary) {
  const std::string form = summary["form"].text();
  const auto error_of = [&](const std::string& name) {
    return summary["candidates"][name]["typical_error"].number();
  };
  std::string text = fmt::format(
      "The model is the {}. The errors, in the recorded units, are the RMS over {} free forecasts, of length "
      "{:g}, on stretches that were held out; the model was then fitted to those too.",
      form, summary["forecasts"].dump(), summary["horizon"].number());
  if (error_of(form) > 0.3 || error_of(form) > 1.5 * error_of("linear"))
    text +=
        " It forecasts poorly: check for a coordinate or a force that is not among the columns, and give an "
        "angle that winds a spring among the --positions.";
  return text;
}

std::string describe_chain(const Json& summary) {
  const Json chain = summary["chain"];
  std::string text = fmt::format("As a rigid chain, the angles are {}", chain["angles"].text());
  const std::vector<Json> signs = chain["signs"].items();
  for (std::size_t i = 0; i < signs.size(); ++i)
    if (signs[i].number() < 0) text += fmt::format(", and q{} is counted against q1", i + 1);
  text += ". Lengths are divided by g, and angles are in radians.";
  if (chain["knows_forces"] == Json(false))
    text += " Without forces only ratios can be found, so inertia_1 is 1.";
  const auto error_of = [&](const std::string& name) {
    return summary["candidates"][name]["typical_error"].number();
  };
  if (error_of("chain") > 3 * error_of(summary["form"].text()))
    text += " The chain forecasts far worse than the model, so these describe the machine only roughly.";
  return text;
}

void write_fit_report(const std::filesystem::path& folder, const physics::Identification& fit,
                      const Json& summary) {
  Names names;
  for (const Json& name : summary["coordinates"].items()) names.push_back(name.text());
  Report report(folder, fmt::format("The dynamics of {}", fmt::join(names, ", ")));
  report.paragraph(describe_choice(summary));
  report.table(candidates_grid(summary));
  report.paragraph(
      "The typical error is the geometric mean over the forecasts, and it makes the choice. A more flexible "
      "model must win by a clear margin, and the linear one is only for comparison.");
  for (const std::string& remark : fit.remarks) report.paragraph("Note: " + remark + ".");

  report.heading("Forecasts");
  report.figure(forecasts_figure(fit, names));
  report.figure(horizon_figure(fit, names));
  report.heading("What the model has learnt");
  report.figure(energy_budget_figure(fit));
  report.figure(potential_figure(fit, names));
  if (fit.chain) {
    report.heading("The physical fit");
    report.paragraph(
        describe_chain(summary) +
        " A link's inertia is about its joint, and its moment is g times its mass times the distance to its "
        "centre; both count the later links as a point mass at its end. Friction and offsets that the data "
        "do not show are left out. Uncertainties are one standard deviation.");
    report.table(chain_grid(summary));
  }
  report.write();
}

}  // namespace orrery::app::lagrangian
