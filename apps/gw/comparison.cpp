#include "gw/comparison.hpp"

#include <fmt/format.h>

#include <orrery/core/in_order.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "gw/posterior_files.hpp"
#include "gw/quantities.hpp"
#include "gw/summary.hpp"

namespace orrery::app::gw {

Json compare(std::span<const NamedPosterior, 2> pair) {
  Json parameters;
  Json worst;
  std::vector<std::string> names = quantity_names(pair[0].table);
  std::erase_if(names, [&](const std::string& name) { return !pair[1].table.has(name); });
  for_each_in_order(std::ssize(names), [&](Index which) {
    const std::string& name = names[which];
    const std::vector<double> first = pair[0].table.numbers(name);
    const std::vector<double> second = pair[1].table.numbers(name);
    const double divergence = inference::jensen_shannon(first, second);
    const Json row{{"first", interval(first)}, {"second", interval(second)}, {"divergence", divergence}};
    return [&, row, divergence] {
      parameters = parameters.with({{name, row}});
      if (!worst.has("largest_divergence") || divergence > worst["largest_divergence"].number())
        worst = {{"largest_divergence", divergence}, {"largest_in", name}};
    };
  });
  if (!worst.has("largest_in"))
    throw InputError(fmt::format("{} and {} have no parameter in common", pair[0].name, pair[1].name));
  return worst.with({{"parameters", parameters}});
}

Grid comparison_grid(const Json& results, std::span<const NamedPosterior, 2> pair) {
  Grid grid{{"Parameter", pair[0].name, pair[1].name, "JS (nat)"}};
  for (const auto& [name, row] : results["parameters"].members())
    grid.push_back({with_unit(name), format_interval(row["first"]), format_interval(row["second"]),
                    fmt::format("{:.4f}", row["divergence"].number())});
  return grid;
}

std::string verdict(const Json& results, std::span<const NamedPosterior, 2> pair) {
  const double by_chance =
      19.0 / 8 *
      (1 / static_cast<double>(pair[0].table.rows()) + 1 / static_cast<double>(pair[1].table.rows()));
  return fmt::format(
      "The largest Jensen-Shannon divergence is {:.4f} nat, in {}. Independent samples of these sizes would "
      "average {:.4f}.",
      results["largest_divergence"].number(), results["largest_in"].text(), by_chance);
}

}  // namespace orrery::app::gw
