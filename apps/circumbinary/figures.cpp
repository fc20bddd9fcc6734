#include "circumbinary/figures.hpp"

#include <cmath>

#include <fmt/format.h>

namespace orrery::app::circumbinary {
namespace {

constexpr double map_least_a = 1.2;
constexpr double map_most_a = 5.4;

// `system_at` takes e, and a height from 0 to 1.
std::vector<System> grid(int side, System (*system_at)(double e, double height)) {
  std::vector<System> systems;
  for (int row = 0; row < side; ++row)
    for (int column = 0; column < side; ++column)
      systems.push_back(system_at(paper_most_e * (column + 0.5) / side, (row + 0.5) / side));
  return systems;
}

template <class Function>
std::vector<double> column_of(const LabelledSystems& grid, Function function) {
  std::vector<double> values;
  values.reserve(grid.systems.size());
  for (const System& system : grid.systems) values.push_back(function(system));
  return values;
}

// Starts a map's table and script. In the script, the first `side` rows give each e once.
Figure map_of(const std::string& name, const LabelledSystems& grid) {
  Figure figure{.name = name, .data = with_labels(to_table(grid.systems), grid)};
  figure.data.add("holman_wiegert", column_of(grid, holman_wiegert_limit));
  figure.script = fmt::format("side = {}\nset xrange [0:{}]\nset xlabel 'Binary eccentricity'\n",
                              std::lround(std::sqrt(grid.systems.size())), paper_most_e);
  return figure;
}

}  // namespace

std::vector<System> stability_map_grid(int side) {
  return grid(side, [](double e, double height) {
    return System{e, paper_least_mu, std::lerp(map_least_a, map_most_a, height)};
  });
}

std::vector<System> island_map_grid(int side) {
  return grid(side, [](double e, double height) {
    return at_offset({e, paper_least_mu}, paper_envelope * (2 * height - 1));
  });
}

Figure stability_map(const LabelledSystems& grid) {
  Figure figure = map_of("stability_map", grid);
  figure.caption =
      "The simulated stability map at mu = 0.1. Mean-motion resonances with the binary cut unstable channels "
      "into the stable region, which no smooth criterion can follow.";
  figure.data.add("quarles", column_of(grid, quarles_limit));
  figure.height = 620;
  figure.script += fmt::format(R"(set yrange [{}:{}]
set ylabel 'Planet''s semi-major axis (binary separations)'
set cblabel 'Share of orbits that survive'
set cbrange [0:1]
set palette defined (0 '#F7F7F7', 1 '{}')
set key bottom right opaque
plot data using 'e':'a':'fraction_stable' with image notitle, \
  '' every ::0::side-1 using 'e':'holman_wiegert' with lines lw 2 lc '{}' title 'Holman-Wiegert', \
  for [sign=-1:1:2] '' every ::0::side-1 using 'e':(column('holman_wiegert') * (1 + sign * {})) \
    with lines lw 1 dt 3 lc '{}' title (sign < 0 ? '20% either side' : ''), \
  '' every ::0::side-1 using 'e':'quarles' with lines lw 2 dt 2 lc '{}' title 'Quarles, fit 2'
)",
                               map_least_a, map_most_a, colour::sky, colour::black, paper_envelope,
                               colour::black, colour::vermilion);
  return figure;
}

Figure island_map(const LabelledSystems& grid, std::span<const GridPrediction> predictions) {
  Figure figure = map_of("island_map", grid);
  figure.caption =
      "The map at mu = 0.1, measured from the Holman-Wiegert line, with each network's errors. Thin lines "
      "are the resonances at which the planet's period is 3, 4, 5 ... times the binary's; islands of "
      "instability lie along them. A false positive is called stable but lost an orbit. Scattered errors at "
      "the edges are chaos: another draw of the starting angles would change those labels.";
  // Gnuplot finds the rows of an image by exact equality.
  figure.data.add(
      "offset", column_of(grid, [](const System& system) { return std::round(offset(system) * 1e9) / 1e9; }));
  figure.width = 1100;
  figure.height = 640;
  figure.script +=
      fmt::format(R"(set yrange [-{0}:{0}]
set ylabel 'a / a(Holman-Wiegert) - 1'
unset colorbox
# The colour's number is the label plus twice the prediction.
colours = '#F0F0F0 {1} {2} {3}'
names = '"Unstable" "False negative" "False positive" "Stable"'
set palette maxcolors 4
set palette defined (0 word(colours, 1), 1 word(colours, 2), 2 word(colours, 3), 3 word(colours, 4))
set cbrange [-0.5:3.5]
set key at screen 0.53, 0.05 center horizontal
set multiplot layout 1,{4} margins 0.09, 0.98, 0.21, 0.93 spacing 0.07
)",
                  paper_envelope, colour::black, colour::vermilion, colour::sky, predictions.size());
  for (const auto& [contender, stable] : predictions) {
    figure.data.add(contender.key, stable);
    figure.script += fmt::format(R"(set title {}
plot data using 'e':'offset':(column('stable') + 2 * column('{}')) with image notitle, \
  for [n=3:12] '' every ::0::side-1 using 'e':(n**(2./3) / column('holman_wiegert') - 1) with lines lw 0.6 lc '#555555' notitle, \
  for [k=1:4] keyentry with boxes fill solid border lc '#555555' fc rgb word(colours, k) title word(names, k)
unset key
unset ylabel
)",
                                 gnuplot_text(contender.title), contender.key);
  }
  figure.script += "unset multiplot\n";
  return figure;
}

Figure scores_figure(const std::string& name, const Json& scores) {
  Figure figure{.name = name, .width = 1000, .height = 760};
  figure.caption =
      "Accuracy, precision and recall against the size of the envelope around the Holman-Wiegert line.";
  std::vector<Json::Member> envelopes = scores.members();
  std::erase_if(envelopes, [](const Json::Member& envelope) { return envelope.first == "all"; });
  const auto add_column = [&](const std::string& column, const auto& value_of) {
    std::vector<double> values;
    values.reserve(envelopes.size());
    for (const auto& [width, envelope] : envelopes) values.push_back(value_of(width, envelope));
    figure.data.add(column, values);
  };
  add_column("envelope", [](const std::string& width, const Json&) { return std::stod(width); });

  figure.script = R"(set logscale x
set xrange [0.9:37]
set xtics (1, 2, 5, 10, 20, 33)
set yrange [*<0.5:1]
set xlabel 'Envelope (% from the Holman-Wiegert line)'
set grid ytics lc '#DDDDDD' dt 1
set key at screen 0.76, 0.27 center
set multiplot layout 2,2
)";
  for (const char* metric : metric_names) {
    std::vector<std::string> lines;
    for (const Contender& contender : contenders_in(scores)) {
      const std::string column = fmt::format("{}_{}", contender.key, metric);
      add_column(column, [&](const std::string&, const Json& envelope) {
        return score_of(envelope, contender, metric);
      });
      lines.push_back(
          fmt::format("data using (100 * column('envelope')):'{}' with linespoints lw 2 dt {} pt 7 ps 0.4 lc "
                      "'{}' title {}",
                      column, contender.dashes, contender.colour, gnuplot_text(contender.title)));
    }
    figure.script +=
        fmt::format("set ylabel '{}'\nplot {}\nunset key\n", metric, fmt::join(lines, ", \\\n  "));
  }
  figure.script += "unset multiplot\n";
  return figure;
}

Figure loss_curves(std::span<const LossCurve> curves) {
  Figure figure{.name = "loss_curves", .width = 1000, .height = 680};
  figure.caption =
      "Cross-entropy while training. The paper's network has dropout, which raises its training loss. "
      "Orrery's network also learns the share of surviving orbits, so its loss is on another scale.";
  figure.script =
      "set xlabel 'Epoch'\nset ylabel 'Cross-entropy (nat)'\nset key top right\nset multiplot layout 2,2\n";
  std::vector<double> network;
  std::vector<double> epoch;
  std::vector<double> training;
  std::vector<double> validation;
  for (std::size_t index = 0; index < curves.size(); ++index) {
    const std::size_t first = network.size();
    for (const Json& record : curves[index].history.items()) {
      network.push_back(static_cast<double>(index));
      epoch.push_back(static_cast<double>(network.size() - first));
      training.push_back(record["training_loss"].number());
      validation.push_back(record["validation_loss"].number());
    }
    figure.script += fmt::format(R"(set title {0}
plot data every ::{1}::{2} using 'epoch':'training' with lines lw 2 lc '{3}' title 'Training', \
  '' every ::{1}::{2} using 'epoch':'validation' with lines lw 2 dt 2 lc '{4}' title 'Validation'
)",
                                 gnuplot_text(curves[index].title), first, network.size() - 1, colour::blue,
                                 colour::orange);
  }
  figure.script += "unset multiplot\n";
  figure.data.add("network", network)
      .add("epoch", epoch)
      .add("training", training)
      .add("validation", validation);
  return figure;
}

}  // namespace orrery::app::circumbinary
