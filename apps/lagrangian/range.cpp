#include "lagrangian/range.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery::app::lagrangian {
namespace {

// The circle less the widest gap between these angles.
std::pair<double, double> arc_of(const Tensor& angles, double turn) {
  std::vector<double> sorted = mod(angles, turn).to_vector();
  std::ranges::sort(sorted);
  std::pair arc{sorted.front(), sorted.back()};
  for (std::size_t i = 1; i < sorted.size(); ++i)
    if (sorted[i - 1] - (sorted[i] - turn) < arc.second - arc.first) arc = {sorted[i] - turn, sorted[i - 1]};
  return arc;
}

}  // namespace

Tensor packed(const States& states) {
  Tensors columns{states["q"], states["v"]};
  if (states.has("context")) columns.push_back(states["context"]);
  return concatenate(columns, 1);
}

States unpacked(const Tensor& rows, Index coordinates) {
  States states{{"q", slice(rows, 1, 0, coordinates)}, {"v", slice(rows, 1, coordinates, 2 * coordinates)}};
  if (rows.size(1) > 2 * coordinates) states.set("context", slice(rows, 1, 2 * coordinates));
  return states;
}

Range Range::of(const States& states, Index angles) {
  const Tensor rows = packed(states);
  Range range{min(rows, 0).to_vector(), max(rows, 0).to_vector(), angles};
  for (Index column = 0; column < rows.size(1); ++column) {
    double& low = range.low[column];
    double& high = range.high[column];
    if (column < angles) std::tie(low, high) = arc_of(select(rows, 1, column), range.turn);
    // Samples stop a little short of the ends of what they were drawn from.
    const double margin = 0.01 * (high - low);
    low -= margin;
    high += margin;
  }
  return range;
}

Range Range::for_sites(Index sites) const {
  const auto repeated = [&](const std::vector<double>& site) {
    return broadcast_to(tensor(site, {2, 1}), {2, sites}).to_vector();
  };
  return {repeated(low), repeated(high), angles * sites};
}

std::optional<Index> Range::find_outside(std::span<const double> state) const {
  for (Index column = 0; column < std::ssize(state); ++column) {
    double past_low = state[column] - low[column];
    if (column < angles) past_low -= turn * std::floor(past_low / turn);
    if (past_low < 0 || past_low > high[column] - low[column]) return column;
  }
  return std::nullopt;
}

Tensor Range::scales() const {
  const Tensor half_widths = (tensor(high) - tensor(low)) / 2;
  std::vector<double> scales = where(half_widths > 0, half_widths, 1).to_vector();
  for (double& scale : scales) scale = std::ldexp(1.0, std::ilogb(scale));
  return tensor(scales);
}

std::string Range::describe(Index column) const {
  return fmt::format("{:.3g} to {:.3g}", low[column], high[column]);
}

}  // namespace orrery::app::lagrangian
