#include "lagrangian/force_history.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::app::lagrangian {

ForceHistory ForceHistory::read(const std::filesystem::path& path, Index coordinates, const Names& idle,
                                double duration) {
  Names needed = numbered("f", coordinates);
  std::erase_if(needed, [&](const std::string& column) { return std::ranges::count(idle, column) > 0; });
  needed.emplace_back("t");
  const io::Table table = io::read_table(path, needed);
  if (const std::string extra = fmt::format("f{}", coordinates + 1); table.has(extra))
    throw InputError(fmt::format("{} has a column {}, but there are only {} coordinates", path.string(),
                                 extra, coordinates));

  ForceHistory history{table.numbers("t"), read_forces(table, coordinates, idle)};
  const std::vector<double>& times = history.times;
  for (Index row = 1; row < table.rows(); ++row)
    if (times[row] <= times[row - 1])
      table.reject(row, "t",
                   "time must increase from row to row; for a sudden change, give two times close together");
  const double rounding = 1e-9 * duration;
  if (table.rows() < 2 || times.front() > rounding || times.back() < duration - rounding)
    throw InputError(fmt::format("{} runs from t = {} to {}, but needs at least two rows that cover 0 to {}",
                                 path.string(), times.front(), times.back(), duration));
  return history;
}

Tensor ForceHistory::at(const Tensor& t) const {
  const Tensor knots = tensor(times);
  const Tensor after = clip(searchsorted(knots, flatten(t)), 1, knots.size() - 1);
  const Tensor start = take(knots, after - 1);
  const Tensor share = expand_dims((flatten(t) - start) / (take(knots, after) - start), 1);
  return (1 - share) * take(forces, after - 1) + share * take(forces, after);
}

}  // namespace orrery::app::lagrangian
