#include <fmt/core.h>

#include "circumbinary/commands.hpp"
#include "circumbinary/prediction.hpp"
#include "circumbinary/scores.hpp"

namespace orrery::app::circumbinary {
namespace {

class Evaluate : public Command {
 public:
  void declare(Options& options) override {
    options.path("--input,--test", input_, "A table with e, mu, a, and stable or fraction_stable");
    options.path("--model", model_path_, "A model from `train`, instead of the built-in one");
    options.require("--input");
  }

  Outcome run(const Context& context) override {
    const Model model = load_model(model_path_);
    const SystemTable input = read_systems(input_);
    Contest contest(input);
    const Predictions predictions = predict(model, input.systems, context.seed, nullptr);
    contest.enter(contender::model, predictions.probability);

    const Json scores = contest.scores();
    return {Json{{"rows", input.table.rows()}, {"methods", predictions.count_methods()}, {"scores", scores}},
            fmt::format("{} systems ({}).\n{}\n\n{}", input.table.rows(), predictions.describe_methods(),
                        scores_legend, to_text(full_scores_grid(scores)))};
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path model_path_;
};

}  // namespace

CommandEntry evaluate_command() {
  return {"circumbinary evaluate", "Score a classifier on labelled systems, beside the published criteria",
          "orrery circumbinary evaluate --input labelled.csv --model model.safetensors",
          make_command<Evaluate>};
}

}  // namespace orrery::app::circumbinary
