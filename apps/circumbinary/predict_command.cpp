#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "circumbinary/commands.hpp"
#include "circumbinary/critical.hpp"
#include "circumbinary/table_prediction.hpp"
#include "circumbinary/uncertainty.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app::circumbinary {
namespace {

std::string explain(const Predictor::Choice& choice, const System& system) {
  if (choice.model == nullptr) return "no model's training covered this system and horizon";
  const Features& features = choice.model->features;
  return fmt::format("a is {:.3g} times the {} limit", 1 + features.offset(system),
                     features.is_spatial ? "refitted Georgakarakos" : "Holman-Wiegert");
}

// Those of a posterior's samples, which add up to 1.
std::vector<double> weights_of(const io::Table& table) {
  const char* name = table.has("weights") ? "weights" : "weight";
  std::vector<double> weights = table.has(name) ? table.numbers(name) : std::vector(table.rows(), 1.0);
  for (Index row = 0; row < table.rows(); ++row)
    if (weights[row] < 0) table.reject(row, name, "a weight cannot be negative");
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (sum == 0) table.reject(0, name, "every weight is 0");
  for (double& weight : weights) weight /= sum;
  return weights;
}

class Predict : public SpanningCommand {
 public:
  void declare(Options& options) override {
    options.path("--input", input_, "A table of systems, instead of the options below");
    options.path("--out", out_, "The table to write, with probability, stable and method added");
    options.path("--posterior", posterior_, "A table of samples of one system, which gets one probability");
    options.flag("--critical", critical_, "Also find the semi-major axis beyond which all is stable");
    options.count("--samples", samples_, {1, 1e6}, "Draws from a system's uncertainties");
    options.path("--model", model_path_, "A model from `train`, instead of the built-in ones");
    options.flag("--force", force_, "Drop an unfinished run with other settings");
    given_.declare(options);
    horizon_.declare(options);
    options.exclude("--posterior", {"--input", "--out", "--critical"});
  }

  Outcome run(const Context& context) override {
    const Given given = given_.read();
    if (input_.empty() != out_.empty() || (input_.empty() && posterior_.empty() && given.items.empty()))
      throw InputError(usage);
    predictor_ = Predictor::load(model_path_, context);
    horizon_.default_to(predictor_.horizon);
    predictor_.horizon = horizon_.common();
    if (!posterior_.empty()) return predict_posterior(given);
    return input_.empty() ? predict_one(given)
                          : TablePrediction{predictor_, horizon_, given, samples_, critical_}.write(
                                input_, out_, force_);
  }

 private:
  static constexpr const char* usage =
      "give one system with all of -a, -e and -m, or in real units, or a table with both --input and --out";

  Outcome verdict(double probability, Method method, const std::string& how) const {
    const bool stable = probability >= 0.5;
    return {Json{{"stable", stable}, {"probability", probability}, {"method", name_of(method)}}.with(
                horizon_.to_json()),
            fmt::format("{} (probability {:.3f} of lasting {}, by {}: {})\n", stable ? "Stable" : "Unstable",
                        probability, horizon_.describe(), name_of(method), how)};
  }

  Outcome predict_one(const Given& given) const {
    const Elements centre = given.centred();
    if (const auto fault = centre.find_fault(!critical_); fault && is_omission(*fault))
      throw InputError(fmt::format("{} {}. Usage: {}", fault->parameter, fault->cause, usage));
    Given::require_valid(centre, !critical_);

    Outcome outcome{horizon_.to_json()};
    if (centre.places_planet()) {
      const System system = centre.system();
      const std::int64_t periods = horizon_.periods_for(centre);
      const Predictions mean =
          predict_within_errors(predictor_, {&centre, 1}, {&given, 1}, samples_, horizon_, nullptr);
      outcome = verdict(mean.probability.front(), mean.method.front(),
                        given.is_fixed() ? explain(predictor_.choose(system, periods), system)
                                         : fmt::format("the mean of {} draws within the errors", samples_));
      outcome.json = outcome.json.with({{"periods", periods}, {"offset", offset(system)}});
    }
    outcome.json = outcome.json.with(to_json(centre.completed()));
    if (critical_) add_critical(outcome, centre);
    return outcome;
  }

  void add_critical(Outcome& outcome, const Elements& system) const {
    const double a = critical_axes(predictor_, {&system, 1}, horizon_, nullptr).front();
    const double au = a * system.completed().a_bin;
    outcome.json = outcome.json.with({{"a_critical", a}});
    if (!std::isnan(au)) outcome.json = outcome.json.with({{"a_p_critical", au}});
    outcome.text +=
        std::isnan(a)
            ? fmt::format("No distance was found to be unstable for {}.\n", horizon_.describe())
            : fmt::format("The critical semi-major axis for {} is {:.4g} binary separations{}.\n",
                          horizon_.describe(), a, std::isnan(au) ? "" : fmt::format(", or {:.4g} au", au));
  }

  Outcome predict_posterior(const Given& given) const {
    const SystemTable input = SystemTable::read(posterior_, given);
    const std::vector<double> weights = weights_of(input.table);
    const Predictions each =
        TablePrediction{predictor_, horizon_, given, 1 + (samples_ - 1) / input.table.rows()}.of_rows(
            input, nullptr);
    const double mean = std::inner_product(weights.begin(), weights.end(), each.probability.begin(), 0.0);
    Outcome outcome =
        verdict(std::min(mean, 1.0), std::ranges::max(each.method),
                fmt::format("the mean of {} samples, {}", weights.size(), Tally(each).describe_methods()));
    outcome.json = outcome.json.with({{"rows", input.table.rows()}, {"methods", Tally(each).methods()}});
    return outcome;
  }

  std::filesystem::path input_;
  std::filesystem::path out_;
  std::filesystem::path posterior_;
  std::filesystem::path model_path_;
  bool critical_ = false;
  std::int64_t samples_ = 2000;
  bool force_ = false;
  GivenOptions given_;
  HorizonOptions horizon_;
  Predictor predictor_;
};

}  // namespace

CommandEntry predict_command() {
  return {"circumbinary predict", "Say whether a planet around a binary star is stable",
          "orrery circumbinary predict -a 3.14 -e 0.16 -m 0.227", make_command<Predict>};
}

}  // namespace orrery::app::circumbinary
