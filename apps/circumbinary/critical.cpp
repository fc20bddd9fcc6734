#include "circumbinary/critical.hpp"

#include <fmt/core.h>

namespace orrery::app::circumbinary {
namespace {

// Resonant gaps are about a hundredth of a wide.
constexpr double rung = 1.004;
constexpr int rungs_at_once = 32;
constexpr double top = 2, bottom = 0.1, highest_top = 100;  // Times the boundary.

// One system's way down a ladder of values of a, to the first that is unstable.
struct Descent {
  std::size_t row = 0;
  double boundary = 0;
  double a = 0;  // The next rung.
  double probability_above = NAN;

  double rung_at(int step) const { return a / std::pow(rung, step); }

  // Takes the next rungs' probabilities, and returns the answer once there is one.
  std::optional<double> follow(std::span<const double> probabilities) {
    for (int step = 0; step < rungs_at_once; ++step) {
      const double here = probabilities[step];
      if (here >= 0.5) {
        probability_above = here;
      } else if (!std::isnan(probability_above)) {
        return rung_at(step) * std::lerp(1.0, rung, (0.5 - here) / (probability_above - here));
      } else {
        a *= 2;  // The ladder began too low.
        return a > highest_top * boundary ? std::optional<double>(HUGE_VAL) : std::nullopt;
      }
    }
    a = rung_at(rungs_at_once);
    return a < bottom * boundary ? std::optional<double>(NAN) : std::nullopt;
  }
};

}  // namespace

std::vector<double> critical_axes(const Predictor& predictor, std::span<const Elements> systems,
                                  const HorizonOptions& horizon, const Workspace* workspace) {
  constexpr std::size_t most_open = 8192;
  const Quantity& axis = quantity_named("a");
  std::vector<double> answers(systems.size());
  std::vector<Descent> open;
  std::size_t started = 0;
  for (int round = 1; started < systems.size() || !open.empty(); ++round) {
    for (; started < systems.size() && open.size() < most_open; ++started) {
      const double line = boundary(systems[started].system());
      open.push_back({started, line, top * line});
    }
    std::vector<System> trials;
    std::vector<std::int64_t> periods;
    for (const Descent& descent : open) {
      for (int step = 0; step < rungs_at_once; ++step) {
        const Elements trial = systems[descent.row].with(axis, descent.rung_at(step));
        trials.push_back(trial.system());
        periods.push_back(horizon.periods_for(trial));
      }
    }
    const std::vector<double> probabilities =
        predictor(trials, periods, workspace, fmt::format("critical axis, round {}", round)).probability;

    std::vector<Descent> still_open;
    for (std::size_t index = 0; index < open.size(); ++index) {
      if (const auto answer = open[index].follow(std::span(probabilities).subspan(index * rungs_at_once)))
        answers[open[index].row] = *answer;
      else
        still_open.push_back(open[index]);
    }
    open = std::move(still_open);
  }
  return answers;
}

}  // namespace orrery::app::circumbinary
