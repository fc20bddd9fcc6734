#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <orrery/ml/inference/statistics.hpp>

#include "common/contours.hpp"
#include "gw/figures.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

constexpr Index bins = 36;
constexpr double panel = 0.94;  // Of the unit square that each has on the page.

struct Axis {
  std::string label;
  double least, most;                     // Less any offset that the label names.
  std::vector<std::vector<Index>> cells;  // Of each sample of each posterior; -1 outside the range.

  // A few round numbers, with their places from 0 to 1.
  std::vector<std::pair<std::string, double>> ticks() const {
    const double decade = std::pow(10, std::floor(std::log10((most - least) / 3.5)));
    double step = decade;
    for (const double multiple : {2, 5, 10}) {
      if ((most - least) / step > 4.5) step = multiple * decade;
    }
    std::vector<std::pair<std::string, double>> marks;
    for (auto count = static_cast<Index>(std::ceil(least / step)); static_cast<double>(count) * step <= most;
         ++count) {
      const double value = static_cast<double>(count) * step;
      // Those at the very ends would run into the next panel's.
      const double place = (value - least) / (most - least);
      if (place > 0.04 && place < 0.96) marks.emplace_back(fmt::format("{:.7g}", value), place);
    }
    return marks;
  }
};

std::optional<Axis> make_axis(const std::string& name, std::span<const NamedPosterior> posteriors) {
  Axis axis{name == "luminosity_distance" ? "distance (Mpc)" : with_unit(name), HUGE_VAL, -HUGE_VAL};
  std::vector<std::vector<double>> columns;
  for (const NamedPosterior& posterior : posteriors) {
    if (!posterior.table.has(name)) return std::nullopt;
    const auto ends =
        inference::quantiles(columns.emplace_back(posterior.table.numbers(name)), {0.001, 0.999});
    axis.least = std::min(axis.least, ends[0]);
    axis.most = std::max(axis.most, ends[1]);
  }
  if (axis.most - axis.least <= 1e-15 * std::abs(axis.most)) return std::nullopt;
  for (const std::vector<double>& column : columns) {
    std::vector<Index>& cells = axis.cells.emplace_back();
    for (const double value : column) {
      const double place = (value - axis.least) / (axis.most - axis.least);
      cells.push_back(place >= 0 && place < 1 ? static_cast<Index>(place * bins) : -1);
    }
  }
  if (name == "geocent_time") {
    const double second = std::floor(axis.least);
    axis = {fmt::format("t - {:.0f} (s)", second), axis.least - second, axis.most - second, axis.cells};
  }
  return axis;
}

Line on_page(Line line, double left, double bottom) {
  for (auto& [x, y] : line) std::tie(x, y) = std::pair(left + panel * x, bottom + panel * y);
  return line;
}

// Outlines, on one scale.
std::vector<Line> histograms(const Axis& axis) {
  std::vector<Line> lines;
  double highest = 0;
  for (const std::vector<Index>& cells : axis.cells) {
    std::array<double, bins> shares{};
    for (const Index cell : cells) {
      if (cell >= 0) shares[cell] += 1 / static_cast<double>(cells.size());
    }
    highest = std::max(highest, std::ranges::max(shares));
    Line& line = lines.emplace_back();
    for (Index edge = 1; edge <= 2 * bins; ++edge)
      line.push_back({std::floor(static_cast<double>(edge) / 2) / bins, shares[(edge - 1) / 2]});
  }
  for (Line& line : lines) {
    for (auto& point : line) point[1] /= 1.08 * highest;
  }
  return lines;
}

Field density(const std::vector<Index>& across, const std::vector<Index>& up) {
  Field field(bins, bins);
  for (std::size_t row = 0; row < across.size(); ++row) {
    if (across[row] >= 0 && up[row] >= 0) ++field.at(across[row], up[row]);
  }
  for (int pass = 0; pass < 3; ++pass) field.smooth();
  return field;
}

// Layer 0 is the frames. Each posterior then has two: heavy lines and light ones.
void draw_panel(Drawing& drawing, const std::vector<Axis>& axes, int column, int row) {
  const double left = column;
  const auto bottom = static_cast<double>(std::ssize(axes) - 1 - row);
  drawing.add(0, on_page({{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0, 0}}, left, bottom));
  for (const auto& [text, place] : axes[column].ticks())
    drawing.add(0, on_page({{place, 0}, {place, 0.04}}, left, bottom));
  if (row == column) {
    int layer = -1;
    for (const Line& line : histograms(axes[row])) drawing.add(layer += 2, on_page(line, left, bottom));
    return;
  }
  for (const auto& [text, place] : axes[row].ticks())
    drawing.add(0, on_page({{0, place}, {0.04, place}}, left, bottom));
  for (int series = 0; series < std::ssize(axes[row].cells); ++series) {
    const Field field = density(axes[column].cells[series], axes[row].cells[series]);
    for (const auto& [share, layer] : {std::pair(0.5, 1), std::pair(0.9, 2)}) {
      const double level = std::max(field.level_enclosing(share), 1e-9);
      for (const Line& line : field.contours(level))
        drawing.add(2 * series + layer, on_page(line, left, bottom));
    }
  }
}

// A page shows a larger plot at a smaller scale, so it gets larger type.
std::string labels(const std::vector<Axis>& axes) {
  const int points = axes.size() > 8 ? 16 : 12;
  std::string script;
  const auto label = [&](const std::string& text, double x, double y, std::string_view style, int size) {
    script +=
        fmt::format("set label {} at {:.3f},{:.3f} {} font ',{}'\n", gnuplot_text(text), x, y, style, size);
  };
  for (int index = 0; index < std::ssize(axes); ++index) {
    const auto bottom = static_cast<double>(std::ssize(axes) - 1 - index);
    label(axes[index].label, index + panel / 2, -0.6, "center", points);
    label(axes[index].label, index, bottom + panel + 0.12, "left", points);
    if (index > 0) label(axes[index].label, -0.6, bottom + panel / 2, "center rotate by 90", points);
    for (const auto& [text, place] : axes[index].ticks()) {
      label(text, index + panel * place, -0.06, "right rotate by 60", points - 2);
      if (index > 0) label(text, -0.04, bottom + panel * place, "right", points - 2);
    }
  }
  return script;
}

Figure corner_of(const std::vector<std::string>& names, std::span<const NamedPosterior> posteriors) {
  std::vector<Axis> axes;
  for (const std::string& name : names) {
    if (auto axis = make_axis(name, posteriors)) axes.push_back(std::move(*axis));
  }
  Drawing drawing;
  drawing.add(0, {});
  for (int row = 0; row < std::ssize(axes); ++row) {
    for (int column = 0; column <= row; ++column) draw_panel(drawing, axes, column, row);
  }

  const int panels = std::max(static_cast<int>(axes.size()), 3);
  std::string script = labels(axes) + fmt::format(R"(unset border
unset tics
set margins 0, 0, 0, 0
set key at graph 0.97, 0.95 right top font ',{1}'
plot [-0.8:{0}.2] [-0.8:{0}.2] {2} with lines lc '#888888' lw 0.7 notitle)",
                                                  panels, 10 + panels, Drawing::layer(0));
  for (int series = 0; series < std::ssize(posteriors); ++series) {
    // The third is dashed, or it would hide the others.
    const std::string pen = fmt::format("lc '{}' dt {}", series_colours.at(series), series == 2 ? 3 : 1);
    script +=
        fmt::format(", \\\n  {1} with lines {0} lw 1.6 title {3}, \\\n  {2} with lines {0} lw 0.8 notitle",
                    pen, Drawing::layer(2 * series + 1), Drawing::layer(2 * series + 2),
                    gnuplot_text(posteriors[series].name));
  }
  const int pixels = 125 * (panels + 1);
  return {"corner",
          "The posterior of each parameter, and the regions that hold 50% and 90% of each pair's. Masses are "
          "in the detector's frame.",
          drawing.table(),
          script + "\n",
          pixels,
          pixels};
}

}  // namespace

Figure corner_plot(std::span<const NamedPosterior> posteriors) {
  std::vector<std::string> names(parameter_fields.size());
  std::ranges::transform(parameter_fields, names.begin(), &ParameterField::name);
  return corner_of(names, posteriors);
}

Figure summary_plot(std::span<const NamedPosterior> posteriors) {
  Figure figure = corner_of(
      {"chirp_mass", "mass_ratio", "chi_eff", "chi_p", "luminosity_distance", "theta_jn"}, posteriors);
  figure.name = "summary";
  return figure;
}

}  // namespace orrery::app::gw
