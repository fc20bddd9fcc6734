// The small flow sees the data's peak in a template bank, and works in the chart around that peak.

#include <orrery/core/ops.hpp>

#include "gw/flow/method.hpp"
#include "gw/flow/peak_context.hpp"
#include "gw/flow/peak_examples.hpp"

namespace orrery::app::gw {

Lesson peak_lesson(const Setup& setup, Index rows, std::uint64_t seed) {
  const auto simulator = std::make_shared<const PeakExamples>(setup);
  const RandomStream random(seed);
  Lesson lesson{.parameters = std::vector(simulator->dimensions(), flows::Support::real()), .rows = rows};
  lesson.examples = [=](Index epoch) { return simulator->make(rows, random.fold(epoch + 1)); };
  lesson.held_out = simulator->make(rows / 4, random.fold(0));
  lesson.context = lesson.held_out["context"].size(1);
  lesson.loss = [](const flows::Flow& flow, const Batch& batch) {
    return -sum(batch["weight"] * flow.log_prob(batch["point"], batch["context"])) / sum(batch["weight"]);
  };
  return lesson;
}

// The bank is built for the event's own noise, so the context keeps its meaning where that is not the
// model's.
Reading peak_reading(const Likelihood& event, const SourcePrior& prior) {
  const auto chart = std::make_shared<const Chart>(event, prior);
  const Peak peak =
      chart->bank().search(event, prior["geocent_time"].minimum(), prior["geocent_time"].maximum());
  return {expand_dims(tensor(peak_context(*chart, peak)), 0), chart->dimensions(),
          [=](Point point, RandomStream& random) { return chart->place(point, peak, random); }};
}

}  // namespace orrery::app::gw
