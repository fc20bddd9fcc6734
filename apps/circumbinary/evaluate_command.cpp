#include <fmt/core.h>

#include "circumbinary/commands.hpp"
#include "circumbinary/prediction.hpp"
#include "circumbinary/scores.hpp"

namespace orrery::app::circumbinary {
namespace {

class Evaluate : public Command {
 public:
  void declare(Options& options) override {
    options.path("--input,--test", input_, "A table of systems, with stable or fraction_stable");
    options.path("--model", model_path_, "A model from `train`, instead of the built-in ones");
    options.require("--input");
  }

  Outcome run(const Context& context) override {
    const Predictor predictor = Predictor::load(model_path_, context);
    const SystemTable input = SystemTable::read(input_);
    Contest contest(input);
    const Predictions predictions = predictor(contest.systems());
    contest.enter(contender::model, predictions.probability);

    const Json scores = contest.scores();
    const Json calibration = contest.calibration(predictions.probability);
    return {
        Json{{"rows", input.table.rows()},
             {"methods", Tally(predictions).methods()},
             {"scores", scores},
             {"calibration", calibration}},
        fmt::format("{} systems ({}).\n{}\n\n{}\nThe model's probability is off by {:.3f} on average.\n\n{}",
                    input.table.rows(), Tally(predictions).describe_methods(), contest.legend(),
                    to_text(full_scores_grid(scores)), calibration["mean_gap"].number(),
                    to_text(calibration_grid(calibration)))};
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
