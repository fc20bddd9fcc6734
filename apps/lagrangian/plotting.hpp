#pragma once

// The gnuplot phrases that the figures share.

#include <fmt/format.h>

#include "common/figure.hpp"

namespace orrery::app::lagrangian {

// A line in the figures.
struct Contender {
  std::string key;  // Names its columns, its results and its model's file.
  std::string title;
  const char* colour;
  int dashes;  // Gnuplot's dash type.
};

inline std::string line_style(const Contender& contender) {
  return fmt::format("with lines lw {} dt {} lc '{}' title {}", contender.key == "truth" ? 6 : 2,
                     contender.dashes, contender.colour, gnuplot_text(contender.title));
}

inline std::string plot(const std::vector<std::string>& lines) {
  return fmt::format("plot {}\n", fmt::join(lines, ", \\\n  "));
}

// One legend for all the panels, below them.
inline constexpr const char* legend_below =
    "set key font ',12' at screen 0.5, 0.01 center bottom vertical maxrows 1\n";
inline constexpr const char* logarithmic =
    "set logscale y\nset format y '%.0e'\nset grid ytics lc '#DDDDDD' dt 1\n";

}  // namespace orrery::app::lagrangian
