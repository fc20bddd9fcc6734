#include "gw/flow/training.hpp"

#include <fmt/core.h>

#include <orrery/core/compile.hpp>

namespace orrery::app::gw {
namespace {

// Enough that the examples of one binary rarely meet in a batch, and few enough to be made in a second.
constexpr Index rows_per_epoch = 1 << 16;

double held_out_loss(const Lesson& lesson, const flows::Flow& flow, Index most_rows) {
  constexpr Index block = 512;
  const auto loss = compile([&](flows::Flow copy, const Batch& batch) { return lesson.loss(copy, batch); });
  const Index rows = std::min(lesson.held_out.rows(), most_rows);
  double total = 0;
  for (Index first = 0; first < rows; first += block) {
    const Batch batch{lesson.held_out.slice(first, first + block)};
    total += loss(flow, batch).item() * static_cast<double>(batch.rows());
  }
  return total / static_cast<double>(rows);
}

}  // namespace

Json Training::settings(std::uint64_t seed) const {
  const Json own = Json{{"seed", seed}}.with(setup.settings()).with(recipe.to_json());
  return waveforms ? own.with({{"dataset", fingerprint(waveforms->settings.dump())}}) : own;
}

Model Training::run(const Context& context, const Stopwatch& stopwatch, const Workspace& workspace) {
  Model model{.setup = setup, .recipe = recipe, .settings = settings(context.seed)};
  if (recipe.is_paper && !waveforms) waveforms = WaveformSet::make(setup, recipe, context.seed, workspace);
  const Lesson lesson =
      waveforms ? paper_lesson(*waveforms, context.seed) : peak_lesson(setup, rows_per_epoch, context.seed);
  model.context = lesson.context;
  model.encoder = lesson.encoder;
  model.flow = flows::Flow(lesson.parameters, Key(context.seed), recipe.flow_options(lesson.context));
  const Index parameters = count_parameters(model.flow);

  // The paper's network takes seconds for a thousand rows, and as long again to save.
  const Index tested_rows = 512 * std::clamp<Index>(20'000'000 / parameters, 2, 32);
  const Stopwatch testing;
  const double first_loss = held_out_loss(lesson, model.flow, tested_rows);
  double seconds = 0;
  if (recipe.minutes) {
    const double to_finish = 2 * testing.seconds() + 1 + 1e-7 * static_cast<double>(parameters);
    seconds = 60 * *recipe.minutes - stopwatch.seconds() - to_finish;
    if (seconds <= 0)
      throw InputError(fmt::format("after {} of preparation, --minutes {} leaves no time to train",
                                   format_duration(stopwatch.seconds()), *recipe.minutes));
  }

  constexpr double operations_per_second = 1e11;  // Of a laptop.
  const Index epochs = recipe.epochs.value_or(1'000'000);
  const double per_row = 6 * static_cast<double>(parameters);
  const double rows = std::min(static_cast<double>(epochs * lesson.rows),
                               seconds > 0 ? seconds * operations_per_second / per_row : HUGE_VAL);
  Progress progress("Training", 1000);
  const auto show = [&](const FitProgress& state) {
    progress.update(static_cast<Index>(1000 * state.done),
                    fmt::format("step {}, loss {:.3f}", state.step, state.loss));
    return true;
  };
  const History history =
      fit(model.flow, lesson.loss, lesson.examples, recipe.optimiser(),
          {.epochs = epochs,
           .batch = recipe.batch,
           .seed = context.seed,
           .seconds = seconds,
           .device = context.device_for({rows * per_row, rows / static_cast<double>(recipe.batch)}),
           .clip_norm = recipe.is_paper ? 0.0 : 5.0,
           .checkpoint = workspace / "checkpoint.safetensors",
           .checkpoint_seconds = parameters > 10'000'000 ? 50.0 : 10.0,
           .on_progress = show});

  model.results = {
      {"parameters", parameters},
      {"steps", history.steps},
      {"examples", history.steps * std::min(recipe.batch, lesson.rows)},
      {"first_held_out_loss", first_loss},
      {"held_out_loss", held_out_loss(lesson, model.flow, tested_rows)},
      {"training_loss", std::vector<Json>(history.train_loss.begin(), history.train_loss.end())}};
  if (waveforms) model.results = model.results.with({{"mismatch", waveforms->mismatch}});
  return model;
}

std::string describe_training(const Model& model) {
  const Json& results = model.results;
  return fmt::format(
      "{:.0f} parameters for {}, trained on {:.3g} million examples. Its held-out loss fell from {:.3f} to "
      "{:.3f}.",
      results["parameters"].number(), model.setup.detectors(), results["examples"].number() / 1e6,
      results["first_held_out_loss"].number(), results["held_out_loss"].number());
}

}  // namespace orrery::app::gw
