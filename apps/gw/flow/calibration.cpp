#include "gw/flow/calibration.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <orrery/core/ranks.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "common/sweep.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

// Fainter signals are not detected in practice, and their efficiency says little.
constexpr double detectable_snr = 8;
constexpr std::array stages{"flow", "corrected"};

std::string rank_column(std::string_view stage, std::string_view parameter) {
  return fmt::format("{}_rank_{}", stage, parameter);
}

// The share of the samples that lie below the truth. With no samples, it is as wrong as can be.
double rank_of(const Parameters& truth, std::span<const Parameters> samples, const ParameterField& field) {
  const auto below = std::ranges::count_if(
      samples, [&](const Parameters& sample) { return sample.*field.member < truth.*field.member; });
  return static_cast<double>(below) / std::max(1.0, static_cast<double>(samples.size()));
}

std::vector<ParameterField> varying(std::span<const Parameters> sources) {
  std::vector<ParameterField> fields;
  std::ranges::copy_if(parameter_fields, std::back_inserter(fields), [&](const ParameterField& field) {
    return sources[0].*field.member != sources[1].*field.member;
  });
  return fields;
}

Figure pp_plot(const io::Table& table, const std::string& stage, const Json& p_values) {
  constexpr std::array colours{colour::blue, colour::vermilion, colour::green, colour::orange,
                               colour::purple};
  const auto count = static_cast<double>(table.rows());
  Figure figure{"pp_" + stage,
                "The share of injections whose true value lies below each quantile of its posterior, with "
                "Kolmogorov-Smirnov p-values. The bands are one, two and three standard deviations.",
                {},
                "",
                900,
                620};
  std::vector<double> shares(table.rows());
  for (Index row = 0; row < table.rows(); ++row) shares[row] = static_cast<double>(row + 1) / count;
  figure.data.add("share", shares);
  std::vector<std::string> curves;
  for (const auto& [name, p] : p_values.members()) {
    std::vector<double> ranks = table.numbers(rank_column(stage, name));
    std::ranges::sort(ranks);
    figure.data.add(name, ranks);
    curves.push_back(fmt::format(
        R"(data using "{0}":"share" with steps lw 1.6 lc '{1}' dt {2} title '{0} ({3:.2g})')", name,
        colours[curves.size() % colours.size()], 1 + curves.size() / colours.size(), p.number()));
  }
  figure.script = fmt::format(R"(set title '{}'
set size square
set key outside right top
set xlabel 'Posterior quantile'
set ylabel 'Share of injections below it'
set xrange [0:1]
set yrange [0:1]
deviation(x) = sqrt(x * (1 - x) / {})
plot for [n=1:3] '+' using 1:($1 - n * deviation($1)):($1 + n * deviation($1)) with filledcurves \
  fs transparent solid 0.08 noborder lc 'black' notitle, \
  {}
)",
                              stage == "flow" ? "The flow alone" : "After correction", count,
                              fmt::join(curves, ", \\\n  "));
  return figure;
}

Figure efficiency_plot(const io::Table& table) {
  Figure figure{"efficiency", "The flow's efficiency on each injection, and how its draws were corrected."};
  for (const char* name : {"snr", "flow_efficiency", "tempered"}) figure.data.add(name, table.numbers(name));
  figure.script = fmt::format(R"(set logscale xy
set xlabel 'Optimal network SNR'
set ylabel 'Efficiency (%)'
set key above
set xtics (1, 2, 4, 8, 16, 32, 64, 128, 256)
chosen(kind) = column("tempered") == kind ? 100 * column("flow_efficiency") : NaN
plot [][:100] data using "snr":(chosen(0)) with points pt 7 ps 0.7 lc '{}' title 'Importance sampling', \
  data using "snr":(chosen(1)) with points pt 8 lc '{}' title 'Tempering'
)",
                              colour::blue, colour::vermilion);
  return figure;
}

Json efficiency_spread(const io::Table& table, double least_snr) {
  const std::vector<double> snrs = table.numbers("snr");
  const std::vector<double> all = table.numbers("flow_efficiency");
  std::vector<double> chosen;
  for (std::size_t row = 0; row < all.size(); ++row) {
    if (snrs[row] >= least_snr) chosen.push_back(all[row]);
  }
  const std::vector<double> points =
      chosen.empty() ? std::vector<double>(3, NAN) : inference::quantiles(chosen, {0.5, 0.1, 0.9});
  return {{"injections", std::ssize(chosen)}, {"median", points[0]}, {"q10", points[1]}, {"q90", points[2]}};
}

}  // namespace

Json Calibration::run(const Model& model, std::uint64_t seed, const std::filesystem::path& folder,
                      const Workspace& workspace) const {
  const Setup& setup = model.setup;
  const auto random = [&](Index injection) {
    return RandomStream(seed).fold(~std::uint64_t{0}).fold(injection);
  };
  std::vector<Parameters> truths(injections);
  for (Index injection = 0; injection < injections; ++injection) {
    RandomStream own = random(injection);
    truths[injection] = setup.prior.draw(own);
  }
  const std::vector<ParameterField> fields = varying(truths);
  std::vector<std::string> columns{"snr", "flow_efficiency", "tempered", "log_bayes_factor"};
  for (const char* stage : stages) {
    for (const ParameterField& field : fields) columns.push_back(rank_column(stage, field.name));
  }

  const auto analyse = [&](Index first, Index count) {
    std::vector<double> numbers;
    for (Index injection = first; injection < first + count; ++injection) {
      const Parameters& truth = truths[injection];
      const Likelihood exact = setup.likelihood(setup.simulate(truth, random(injection).fold(0)));
      const FlowPosterior found =
          inference.run(model, exact, setup.prior, random(injection).fold(1).index(Index{1} << 52), nullptr);
      numbers.insert(numbers.end(), {std::sqrt(exact.overlap(truth).self), found.weights.efficiency,
                                     found.is_tempered ? 1.0 : 0.0, found.corrected.bayes_factor.log_value});
      for (const std::vector<Parameters>* samples : {&found.uncorrected, &found.corrected.sources}) {
        for (const ParameterField& field : fields) numbers.push_back(rank_of(truth, *samples, field));
      }
    }
    return numbers;
  };
  const Index width = std::ssize(columns);
  const std::vector<double> numbers =
      run_sweep({.label = "Injections", .items = injections, .compute = analyse, .width = width}, &workspace);
  if (!ranks::is_first()) return {};
  io::Table table = to_table(truths);
  for (Index column = 0; column < width; ++column) {
    std::vector<double> values(injections);
    for (Index row = 0; row < injections; ++row) values[row] = numbers[row * width + column];
    table.add(columns[column], std::move(values));
  }
  io::write_table(folder / "injections.csv", table);

  Json results{{"injections", injections},
               {"tempered", static_cast<Index>(std::ranges::count(table.numbers("tempered"), 1.0))},
               {"efficiency", efficiency_spread(table, 0)},
               {"efficiency_above_snr_8", efficiency_spread(table, detectable_snr)}};
  for (const char* stage : stages) {
    Json each;
    std::vector<double> all;
    for (const ParameterField& field : fields) {
      all.push_back(inference::uniformity_p_value(table.numbers(rank_column(stage, field.name))));
      each = each.with({{field.name, all.back()}});
    }
    results = results.with(
        {{stage, Json{{"combined_p_value", inference::combined_p_value(all)}, {"p_values", each}}}});
  }

  Report report(folder, "A flow on simulated events");
  report.paragraph(describe_calibration(results));
  for (const char* stage : stages) report.figure(pp_plot(table, stage, results[stage]["p_values"]));
  report.table(p_value_grid(results));
  report.paragraph(
      "A flow that returned the prior would pass the P-P test too. Its efficiency shows how much it has "
      "learnt.");
  report.figure(efficiency_plot(table));
  report.write();
  return results;
}

Grid p_value_grid(const Json& results) {
  const auto row = [](const std::string& name, const Json& flow, const Json& corrected) {
    return std::vector{name, fmt::format("{:.3g}", flow.number()), fmt::format("{:.3g}", corrected.number())};
  };
  Grid grid{{"p-value", "The flow alone", "After correction"}};
  for (const auto& [name, p] : results["flow"]["p_values"].members())
    grid.push_back(row(name, p, results["corrected"]["p_values"][name]));
  grid.push_back(
      row("combined", results["flow"]["combined_p_value"], results["corrected"]["combined_p_value"]));
  return grid;
}

std::string describe_calibration(const Json& results) {
  const Json spread = results["efficiency_above_snr_8"];
  std::string text =
      fmt::format("Of {:.0f} injections, {:.0f} needed tempering, and {:.0f} have an SNR of {} or more.",
                  results["injections"].number(), results["tempered"].number(), spread["injections"].number(),
                  detectable_snr);
  if (spread["injections"].number() == 0) return text;
  return text + fmt::format(
                    "\nOn those the flow's median efficiency is {:.3g}%, and eight in ten lie between "
                    "{:.3g}% and {:.3g}%.",
                    100 * spread["median"].number(), 100 * spread["q10"].number(),
                    100 * spread["q90"].number());
}

}  // namespace orrery::app::gw
