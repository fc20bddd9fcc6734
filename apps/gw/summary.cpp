#include "gw/summary.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <orrery/ml/inference/statistics.hpp>

#include "common/report.hpp"
#include "gw/checks.hpp"
#include "gw/figures.hpp"
#include "gw/posterior_files.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

Json best_sample(const Posterior& posterior, Index row, const Likelihood& exact) {
  const Parameters& source = posterior.sources[row];
  Json best{{"log_likelihood_ratio", posterior.log_likelihood_ratio[row]},
            {"network_snr", std::sqrt(exact.overlap(source).self)}};
  const Polarisations wave = exact.waveform()(source, exact.grid());
  int detector = 0;
  for (const Segment& segment : exact.observation().segments) {
    const double snr =
        std::sqrt(exact.overlap(detector, exact.response(detector, source, exact.frame(source)), wave).self);
    best = best.with({{fmt::format("{}_snr", segment.detector->name), snr}});
    ++detector;
  }
  for (const auto& [name, member] : parameter_fields) best = best.with({{name, source.*member}});
  return best;
}

std::string headline(const Json& results) {
  const std::string flow =
      !results.has("flow_efficiency")
          ? ""
          : fmt::format(
                "The flow's efficiency is {:.3g}% over {:.0f} draws, and its largest weight {:.2g}. It was "
                "corrected by {}.\n",
                100 * results["flow_efficiency"].number(), results["flow_draws"].number(),
                results["flow_largest_weight"].number(), results["correction"].text());
  return flow +
         fmt::format(
             "The log Bayes factor against noise is {:.3f} ± {:.3f}, and the best sample has SNR {:.1f}.\n"
             "The {:.0f} samples are worth {:.0f} independent ones. 90% of them lie in {:.1f} square "
             "degrees.",
             results["log_bayes_factor"].number(), results["log_bayes_factor_error"].number(),
             results["best"]["network_snr"].number(), results["rows"].number(),
             results["effective_samples"].number(), results["sky_area_90"].number());
}

Grid interval_grid(const Json& results) {
  Grid grid{{"Parameter", "Median [5%, 95%]"}};
  for (const auto& [name, summary] : results["parameters"].members())
    grid.push_back({with_unit(name), format_interval(summary)});
  return grid;
}

Grid listing(const std::string& heading, const Json& object) {
  Grid grid{{heading, ""}};
  const auto show = [](const Json& value) {
    const std::string text = value.dump();
    if (text.starts_with('"')) return value.text();
    return text.find('.') == std::string::npos || text.starts_with('[')
               ? text
               : fmt::format("{:.6g}", value.number());
  };
  for (const auto& [name, value] : object.members()) grid.push_back({name, show(value)});
  return grid;
}

}  // namespace

Json interval(std::vector<double> values) {
  const std::vector<double> points = inference::quantiles(std::move(values), {0.5, 0.05, 0.95});
  return {{"median", points[0]}, {"q05", points[1]}, {"q95", points[2]}};
}

std::string format_interval(const Json& interval) {
  const double low = interval["q05"].number();
  const double high = interval["q95"].number();
  if (low == high) return fmt::to_string(low);
  const int decimals = std::clamp(static_cast<int>(std::ceil(1.5 - std::log10(high - low))), 0, 8);
  const double median = interval["median"].number();
  // GPS times would fill the page.
  if (median > 1e6)
    return fmt::format("{1:.{0}f} {2:+.{0}f} {3:+.{0}f}", decimals, median, low - median, high - median);
  return fmt::format("{1:.{0}f} [{2:.{0}f}, {3:.{0}f}]", decimals, median, low, high);
}

Json write_posterior(const std::filesystem::path& folder, const Posterior& posterior, const Data& data,
                     const Likelihood& exact, const SourcePrior& prior, const Json& settings) {
  std::array<NamedPosterior, 1> named{{{"Posterior", to_table(posterior.sources)}}};
  io::Table& table = named[0].table.add("log_likelihood_ratio", posterior.log_likelihood_ratio);
  io::write_table(folder / "posterior.csv", table);
  write_bilby_result(folder / "bilby_result.json", table, posterior, prior,
                     data.observation.noise_log_likelihood(), settings);

  std::vector<Json> warnings(data.warnings.begin(), data.warnings.end());
  std::ranges::copy(posterior.warnings, std::back_inserter(warnings));
  std::ranges::copy(posterior_warnings(posterior.sources, prior, data.observation.conditioning),
                    std::back_inserter(warnings));
  Json parameters;
  for (const std::string& name : quantity_names(table))
    parameters = parameters.with({{name, interval(table.numbers(name))}});
  const Index best =
      std::ranges::max_element(posterior.log_likelihood_ratio) - posterior.log_likelihood_ratio.begin();
  const SkyMap sky = sky_map(named);
  const Json results = posterior.flow.with({{"log_bayes_factor", posterior.bayes_factor.log_value},
                                            {"log_bayes_factor_error", posterior.bayes_factor.error},
                                            {"effective_samples", posterior.effective_samples},
                                            {"rows", table.rows()},
                                            {"sky_area_90", sky.areas[0]},
                                            {"warnings", warnings},
                                            {"parameters", parameters},
                                            {"best", best_sample(posterior, best, exact)},
                                            {"noise", data.noise},
                                            {"diagnostics", posterior.diagnostics}});

  Report report(folder, fmt::format("The binary at GPS {}", data.observation.conditioning.trigger));
  report.paragraph(headline(results));
  for (const Json& warning : warnings) report.paragraph("Warning: " + warning.text());
  report.paragraph(fmt::format("The waveform is {}. Higher modes and calibration error are not modelled.",
                               exact.waveform().name()));
  report.figure(whitened_strain_plot(exact, posterior.sources[best]));
  report.table(interval_grid(results));
  report.figure(summary_plot(named));
  report.figure(corner_plot(named));
  report.figure(sky.figure);
  report.heading("How it was found");
  report.table(listing("Noise", data.noise));
  report.table(listing("Prior", prior.description()));
  report.table(listing("Sampler", posterior.diagnostics));
  report.write();
  return results;
}

void note_warnings(const Json& results, const Data& data) {
  for (const Json& warning : results["warnings"].items()) {
    if (std::ranges::count(data.warnings, warning.text()) == 0) note("Warning: " + warning.text());
  }
}

std::string summarise(const Json& results, const std::filesystem::path& folder) {
  return fmt::format("{}\n{}\nThe samples are in {}, and the report is {}\n", to_text(interval_grid(results)),
                     headline(results), (folder / "posterior.csv").string(),
                     (folder / "report.html").string());
}

}  // namespace orrery::app::gw
