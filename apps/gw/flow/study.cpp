#include "gw/flow/study.hpp"

#include <cmath>

#include <fmt/format.h>

#include <orrery/core/io/file.hpp>

#include "common/output_lock.hpp"
#include "gw/comparison.hpp"
#include "gw/posterior_files.hpp"
#include "gw/quantities.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {
namespace {

namespace fs = std::filesystem;

// GW150914 in the LIGO and Virgo collaborations' catalogue GWTC-1 (arXiv:1811.12907), whose priors, noise and
// waveforms differ from the paper's: the median and the 90% interval.
const std::map<std::string, std::string> catalogue{{"mass_1_source", "35.6 [32.5, 40.3]"},
                                                   {"mass_2_source", "30.6 [26.2, 33.6]"},
                                                   {"luminosity_distance", "440 [270, 590]"},
                                                   {"chi_eff", "-0.01 [-0.14, 0.11]"}};

// The results of a part of the study, with its time. One that has finished before is not repeated.
Json stage(const Workspace& workspace, const std::string& name,
           const std::function<Json(const Stopwatch&)>& work) {
  const fs::path saved = workspace / (name + "-stage.json");
  if (fs::exists(saved)) return Json::read(saved);
  const Stopwatch stopwatch;
  const Json results = work(stopwatch);
  const Json timed = results.with({{"seconds", stopwatch.seconds()}});
  io::write_file(saved, timed.dump());
  return timed;
}

std::string title_of(const Json& results) {
  if (results.has("injection")) return "A simulated event";
  const double trigger = results["trigger"].number();
  return std::abs(trigger - gw150914_trigger) < 1 ? "GW150914" : fmt::format("The event at GPS {}", trigger);
}

Grid headline_grid(const Json& results) {
  const Json training = results["training"];
  const Json flow = results["infer"];
  const Json exact = results["sample"];
  const auto evidence = [](const Json& run) {
    return fmt::format("{:.3f} ± {:.3f}", run["log_bayes_factor"].number(),
                       run["log_bayes_factor_error"].number());
  };
  const auto divergence = [&](const char* name) {
    return results.has(name) ? fmt::format("{:.4f} nat, in {}", results[name]["largest_divergence"].number(),
                                           results[name]["largest_in"].text())
                             : "no draws";
  };
  return {{title_of(results), "Orrery", "Green & Gair, on GW150914"},
          {"The flow's parameters", training["parameters"].dump(), "114374951"},
          {"Training",
           fmt::format("{:.3g} million examples in {}", training["examples"].number() / 1e6,
                       format_duration(training["seconds"].number())),
           "450 million, on a GPU"},
          {"Inference",
           fmt::format("{:.0f} effective samples in {:.1f} s", flow["effective_samples"].number(),
                       flow["seconds"].number()),
           "50000 uncorrected draws in 10.7 s"},
          {"The flow's efficiency",
           fmt::format("{:.3g}%, corrected by {}", 100 * flow["flow_efficiency"].number(),
                       flow["correction"].text()),
           "not corrected"},
          {"ln B from the flow", evidence(flow), "none"},
          {"ln B from the sampler", evidence(exact), "none"},
          {"Largest divergence, flow alone", divergence("flow_against_sampler"), "overlaid plots only"},
          {"Largest divergence, corrected", divergence("corrected_against_sampler"), "none"}};
}

Grid divergence_grid(const Json& results) {
  const bool is_simulated = results.has("injection");
  const bool is_catalogued = title_of(results) == "GW150914";
  Grid grid{{"Parameter", "Flow, corrected", "Exact sampler", "JS, flow alone", "JS, corrected"}};
  if (is_simulated || is_catalogued) grid[0].emplace_back(is_simulated ? "Injected" : "GWTC-1");
  for (const auto& [name, row] : results["corrected_against_sampler"]["parameters"].members()) {
    const bool has_draws = results.has("flow_against_sampler");
    grid.push_back(
        {with_unit(name), format_interval(row["first"]), format_interval(row["second"]),
         has_draws ? fmt::format("{:.4f}",
                                 results["flow_against_sampler"]["parameters"][name]["divergence"].number())
                   : "",
         fmt::format("{:.4f}", row["divergence"].number())});
    if (is_simulated) grid.back().push_back(fmt::format("{:.3f}", results["injection"][name].number()));
    if (is_catalogued) grid.back().push_back(catalogue.contains(name) ? catalogue.at(name) : "");
  }
  return grid;
}

Figure loss_plot(const Json& training) {
  Figure figure{"loss", "The loss in training: the mean of -ln q over each epoch's examples."};
  std::vector<double> losses;
  for (const Json& loss : training["training_loss"].items()) losses.push_back(loss.number());
  figure.data.add("loss", losses);
  figure.script = fmt::format(
      "set xlabel 'Epoch'\nset ylabel 'Loss (nat)'\nplot [0:] data using ($0 + 1):\"loss\" with linespoints "
      "pt 7 ps 0.3 lc '{}' notitle\n",
      colour::blue);
  return figure;
}

}  // namespace

Json Study::settings(std::uint64_t seed) const {
  return Json{{"command", "gw reproduce"}, {"injection", truth.has_value()}}
      .with(training.settings(seed))
      .with(data.settings())
      .with(inference.to_json());
}

Json Study::run(const Context& context, const fs::path& folder, const Workspace& workspace) {
  const fs::path model_path = folder / "flow.safetensors";
  const Json trained = stage(workspace, "train", [&](const Stopwatch& stopwatch) {
    const Model model = training.run(context, stopwatch, workspace);
    model.save(model_path);
    return model.results;
  });

  const SourcePrior& prior = training.setup.prior;
  const Likelihood exact = training.setup.likelihood(data.observation);
  const Json own_settings = settings(context.seed);
  const Json inferred = stage(workspace, "infer", [&](const Stopwatch&) {
    make_folder(folder / "infer");
    const Model model = Model::load(model_path);
    inference.device = context.device_for(model.work(inference.draws));
    return write_flow_posterior(folder / "infer", inference.run(model, exact, prior, context.seed, nullptr),
                                data, exact, prior, own_settings);
  });
  const Json sampled = stage(workspace, "sample", [&](const Stopwatch&) {
    make_folder(folder / "sample");
    // Another seed, so that the two share no random numbers even where the flow hands over to the sampler.
    return write_posterior(folder / "sample",
                           inference.sampler.run(exact, prior, context.seed + 1, &workspace), data, exact,
                           prior, own_settings);
  });

  std::vector<NamedPosterior> posteriors{{"Flow, corrected", read_posterior(folder / "infer")},
                                         {"Exact sampler", read_posterior(folder / "sample")}};
  Json results{{"trigger", data.observation.conditioning.trigger},
               {"training", trained},
               {"infer", inferred},
               {"sample", sampled},
               {"corrected_against_sampler", compare(std::span(posteriors).first<2>())}};
  if (inferred["flow_samples"].number() > 0) {
    posteriors.push_back({"Flow alone", read_posterior(folder / "infer" / "flow_samples.csv")});
    results = results.with({{"flow_against_sampler", compare(std::array{posteriors[2], posteriors[1]})}});
  }
  if (truth) {
    const io::Table row = to_table({&*truth, 1});
    Json values;
    for (const std::string& name : row.names()) values = values.with({{name, row.numbers(name)[0]}});
    results = results.with({{"injection", values}});
  }

  Report report(folder, title_of(results) + ", from a neural spline flow");
  if (truth)
    report.paragraph("This is not GW150914. The strain is a simulated signal like it, in Gaussian noise.");
  report.paragraph(
      "After Green & Gair 2020 (arXiv:2008.03312). The flow was trained on simulations in this event's noise "
      "spectrum, and never saw its strain. The sampler uses the exact likelihood and no flow. Divergences "
      "are Jensen-Shannon, in nats, of each marginal from the sampler's.");
  for (const Json& warning : inferred["warnings"].items()) report.paragraph("Warning: " + warning.text());
  report.table(headline_grid(results));
  report.figure(summary_plot(posteriors));
  report.figure(corner_plot(posteriors));
  report.figure(sky_map(posteriors).figure);
  report.table(divergence_grid(results));
  report.figure(loss_plot(trained));
  report.write();
  return results;
}

std::string summarise_study(const Json& results, const fs::path& folder) {
  return fmt::format("{}\n{}\nThe report is {}\n", to_text(divergence_grid(results)),
                     to_text(headline_grid(results)), (folder / "report.html").string());
}

}  // namespace orrery::app::gw
