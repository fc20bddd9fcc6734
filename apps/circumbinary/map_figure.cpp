#include "circumbinary/map_figure.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <orrery/physics/stability_criteria.hpp>

#include "circumbinary/systems.hpp"
#include "common/contours.hpp"

// Gnuplot draws in the unit square, and the axes get their values as labels. An image cannot lie on a
// logarithmic axis otherwise.
namespace orrery::app::circumbinary {
namespace {

struct Criterion {
  const char* title;
  double (*limit)(const System&);
  const char* colour;
  int dashes;
};
constexpr std::array<Criterion, 4> criteria{{
    {"Holman-Wiegert", holman_wiegert_limit, colour::black, 1},
    {"Quarles, fit 2", quarles_limit, colour::vermilion, 2},
    {"Georgakarakos, inner", physics::georgakarakos_inner, colour::orange, 4},
    {"Georgakarakos, outer", physics::georgakarakos_outer, colour::blue, 5},
}};

// 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

std::string tics(const Axis& axis) {
  const bool by_ratios = axis.is_log && axis.high > 8 * axis.low;
  const double step = round_step((axis.high - axis.low) / 10);
  constexpr std::size_t most = 40;
  std::vector<std::string> marks;
  for (double value = by_ratios ? round_step(axis.low) : step * std::ceil(axis.low / step);
       axis.place_of(value) < 1.0001 && marks.size() < most;
       value = by_ratios ? round_step(1.5 * value) : value + step)
    marks.push_back(fmt::format("'{:g}' {:.5f}", value + 0.0, axis.place_of(value)));
  return fmt::format("({})", fmt::join(marks, ", "));
}

// A field on a coarser grid of the same map. The criteria are smooth.
template <class Function>
Field field_of(const MapGrid& grid, Function function) {
  constexpr Index side = 120;
  MapGrid lattice = grid;
  lattice.x.cells = lattice.y.cells = side;
  Field field(side, side);
  std::ranges::transform(lattice.cells(), field.values.begin(),
                         [&](const Elements& cell) { return function(cell.system()); });
  return field;
}

// The field's contours, without the parts that only close them along its edge.
std::vector<Line> open_contours(const Field& field, double level) {
  const double margin = 0.4999 / static_cast<double>(field.columns);
  std::vector<Line> lines;
  for (const Line& closed : field.contours(level)) {
    lines.emplace_back();
    for (const auto& point : closed) {
      if (std::ranges::min(point) > margin && std::ranges::max(point) < 1 - margin)
        lines.back().push_back(point);
      else if (!lines.back().empty())
        lines.emplace_back();
    }
  }
  std::erase_if(lines, [](const Line& line) { return line.size() < 2; });
  return lines;
}

class Overlays {
 public:
  void add(const std::vector<Line>& lines, const std::string& style) {
    if (lines.empty()) return;
    const std::size_t number = plots_.size();
    preamble_ += fmt::format("$line{} << END\nx,y\n", number);
    for (const Line& line : lines) {
      for (const auto& [x, y] : line) preamble_ += fmt::format("{:.4f},{:.4f}\n", x, y);
      preamble_ += '\n';
    }
    preamble_ += "END\n";
    plots_.push_back(fmt::format("$line{} using 1:2 {}", number, style));
  }

  void label(const std::string& text, const std::array<double, 2>& place) {
    preamble_ += fmt::format("set label '{}' at {:.4f}, {:.4f} center font ',10' tc '#444444' front\n", text,
                             std::clamp(place[0], 0.025, 0.975), std::clamp(place[1], 0.02, 0.98));
  }

  std::string script(const std::string& image) const {
    return fmt::format("{}plot {}{}{}\n", preamble_, image, plots_.empty() ? "" : ", \\\n  ",
                       fmt::join(plots_, ", \\\n  "));
  }

 private:
  std::string preamble_;
  std::vector<std::string> plots_;
};

// The N:1 resonances, as far as they can be told apart.
void add_resonances(Overlays& overlays, const MapGrid& grid) {
  constexpr double least_gap = 0.025;
  const Field ratio = field_of(grid, [](const System& system) { return std::pow(system.a, 1.5); });
  const auto [lowest, highest] = std::ranges::minmax(ratio.values);
  std::vector<Line> all;
  std::array<double, 2> last_label{-1, -1};
  for (int order = static_cast<int>(std::min(lowest, 1e3)) + 1; order < std::min(highest, 1e3); ++order) {
    const std::vector<Line> lines = open_contours(ratio, order);
    if (lines.empty()) continue;
    const auto end =
        *std::ranges::max_element(lines.front(), {}, [](const auto& point) { return point[0] + point[1]; });
    if (std::hypot(end[0] - last_label[0], end[1] - last_label[1]) < least_gap) break;
    overlays.label(fmt::format("{}:1", order), last_label = end);
    all.insert(all.end(), lines.begin(), lines.end());
  }
  overlays.add(all, "with lines lw 0.6 dt 3 lc '#555555' title 'Resonances'");
}

}  // namespace

Figure map_figure(const MapGrid& grid, io::Table table, const MapLabels& labels) {
  Overlays overlays;
  add_resonances(overlays, grid);
  for (const auto& [title, limit, colour, dashes] : criteria) {
    const Field beyond =
        field_of(grid, [limit = limit](const System& system) { return system.a / limit(system); });
    overlays.add(open_contours(beyond, 1),
                 fmt::format("with lines lw 2 dt {} lc '{}' title '{}'", dashes, colour, title));
  }
  const Elements planet = grid.base.completed();
  const std::array place{grid.x.place_of(planet.*grid.x.quantity->member),
                         grid.y.place_of(planet.*grid.y.quantity->member)};
  if (!planet.find_fault() && std::isfinite(place[0] + place[1]))
    overlays.add({{place}}, fmt::format("with points pt 7 ps 1.2 lc '{}' title {}", colour::black,
                                        gnuplot_text(labels.planet)));

  Figure figure{
      .name = "map", .caption = labels.title, .data = std::move(table), .width = 1000, .height = 760};
  figure.script = fmt::format(R"(set title {}
set xrange [0:1]
set yrange [0:1]
set xtics {}
set ytics {}
set xlabel {}
set ylabel {}
set cblabel {}
set cbrange [0:1]
set palette defined (0 '#F7F7F7', 1 '{}')
set bmargin 9
set key at screen 0.5, 0.015 center bottom horizontal maxcols 3
)",
                              gnuplot_text(labels.title), tics(grid.x), tics(grid.y),
                              gnuplot_text(grid.x.quantity->title), gnuplot_text(grid.y.quantity->title),
                              gnuplot_text(labels.meaning), colour::sky);
  figure.script +=
      overlays.script(fmt::format("data using ((int($0) % {0} + 0.5) / {0}):((int($0) / {0} + 0.5) / "
                                  "{1}):(column('{2}')) with image notitle",
                                  grid.x.cells, grid.y.cells, labels.column));
  return figure;
}

}  // namespace orrery::app::circumbinary
