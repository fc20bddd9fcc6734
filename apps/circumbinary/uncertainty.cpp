#include "circumbinary/uncertainty.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace orrery::app::circumbinary {

Predictions predict_within_errors(const Predictor& predictor, std::span<const Elements> rows,
                                  std::span<const Given> uncertainties, std::int64_t samples,
                                  const HorizonOptions& horizon, const Workspace* workspace) {
  constexpr std::size_t most_at_once = 1 << 18;
  const auto samples_of = [&](std::size_t row) { return uncertainties[row].is_fixed() ? 1 : samples; };
  const RandomStream streams = RandomStream(predictor.seed).fold(0);
  Predictions means;
  while (means.method.size() < rows.size()) {
    const std::size_t first = means.method.size();
    std::size_t end = first;
    std::vector<System> systems;
    std::vector<std::int64_t> periods;
    for (; end < rows.size() && systems.size() < most_at_once; ++end) {
      RandomStream random = streams.fold(end);
      for (std::int64_t sample = 0; sample < samples_of(end); ++sample) {
        const Elements drawn = uncertainties[end].sample(rows[end], random);
        systems.push_back(drawn.system());
        periods.push_back(horizon.periods_for(drawn));
      }
    }

    const Predictions each = predictor(systems, periods, workspace, fmt::format("from row {}", first + 1));
    for (std::size_t row = first, next = 0; row < end; ++row) {
      double sum = 0;
      Method method = Method::rule;
      for (std::int64_t sample = 0; sample < samples_of(row); ++sample, ++next) {
        sum += each.probability[next];
        method = std::max(method, each.method[next]);
      }
      means.probability.push_back(sum / static_cast<double>(samples_of(row)));
      means.method.push_back(method);
    }
  }
  return means;
}

}  // namespace orrery::app::circumbinary
