#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "circumbinary/commands.hpp"
#include "circumbinary/prediction.hpp"
#include "common/progress.hpp"

namespace orrery::app::circumbinary {
namespace {

std::string explain(Method method, const System& system) {
  if (method == Method::simulation) return "the model's training did not cover this system";
  return fmt::format("a is {:.3g} times the Holman-Wiegert limit", 1 + offset(system));
}

class Predict : public Command {
 public:
  void declare(Options& options) override {
    constexpr Options::Range any{-HUGE_VAL, HUGE_VAL};  // `find_fault` says what is wrong with a value.
    options.number("-a,--semi-major-axis", a_, any, "The planet's, in units of the binary's");
    options.number("-e,--eccentricity", e_, any, "The binary's");
    options.number("-m,--mu", mu_, any, "The lighter star's share of the total mass");
    options.path("--input", input_, "Instead, a table with the columns e, mu and a");
    options.path("--out", out_, "The table to write, with probability, stable and method added");
    options.path("--model", model_path_, "A model from `train`, instead of the built-in one");
    options.flag("--force", force_, "Drop an unfinished run with other settings");
    options.exclude("--input", {"--semi-major-axis", "--eccentricity", "--mu"});
  }

  Outcome run(const Context& context) override {
    if (!input_.empty() && !out_.empty()) return predict_table(context);
    if (a_ && e_ && mu_ && out_.empty()) return predict_one({.e = *e_, .mu = *mu_, .a = *a_}, context);
    throw InputError("give one system with all of -a, -e and -m, or a table with both --input and --out");
  }

 private:
  Outcome predict_one(const System& system, const Context& context) const {
    if (const auto fault = physics::find_fault(system))
      throw InputError(fmt::format("-{} {}", fault->parameter.front(), fault->cause));
    if (system.mu > 0.5) note(fmt::format("-m: {}", heavier_star_note));

    const Model model = load_model(model_path_);
    const Predictions predictions = predict(model, {&system, 1}, context.seed, nullptr);
    const bool stable = predictions.stable().front();
    const double probability = predictions.probability.front();
    const Method method = predictions.method.front();
    return {Json{{"stable", stable},
                 {"probability", probability},
                 {"method", name_of(method)},
                 {"e", system.e},
                 {"mu", system.mu},
                 {"a", system.a},
                 {"offset", offset(system)}}
                .with(model.horizon.to_json()),
            fmt::format("{} (probability {:.3f} of lasting {} binary periods, by {}: {})\n",
                        stable ? "Stable" : "Unstable", probability, model.horizon.periods, name_of(method),
                        explain(method, system))};
  }

  Outcome predict_table(const Context& context) const {
    const auto partial = prepare_file(out_, std::vector{input_, model_path_});
    const Model model = load_model(model_path_);
    SystemTable input = read_systems(input_);
    const Json settings{{"command", "circumbinary predict"},
                        {"systems", fingerprint(input.systems)},
                        {"model", model.settings},
                        {"seed", context.seed}};

    Workspace workspace(partial, settings, force_);
    const Predictions predictions = predict(model, input.systems, context.seed, &workspace);
    const std::vector<bool> stable = predictions.stable();
    input.table.add("probability", predictions.probability).add("stable", stable);
    input.table.add_text("method", [&](Index row) { return name_of(predictions.method[row]); });
    io::write_table(out_, input.table);
    workspace.finish();

    const std::int64_t stable_count = std::count(stable.begin(), stable.end(), true);
    return {Json{{"out", out_.string()},
                 {"rows", input.table.rows()},
                 {"stable", stable_count},
                 {"methods", predictions.count_methods()}}
                .with(model.horizon.to_json()),
            is_stream(out_)
                ? ""
                : fmt::format("{} of {} systems are stable for {} binary periods ({}). Wrote {}.\n",
                              stable_count, input.table.rows(), model.horizon.periods,
                              predictions.describe_methods(), out_.string())};
  }

  std::optional<double> a_;
  std::optional<double> e_;
  std::optional<double> mu_;
  std::filesystem::path input_;
  std::filesystem::path out_;
  std::filesystem::path model_path_;
  bool force_ = false;
};

}  // namespace

CommandEntry predict_command() {
  return {"circumbinary predict", "Say whether a planet around a binary star is stable",
          "orrery circumbinary predict -a 3.14 -e 0.16 -m 0.227", make_command<Predict>};
}

}  // namespace orrery::app::circumbinary
