#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>
#include <tbb/parallel_for.h>

#include <orrery/ml/inference/mixture.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "common/contours.hpp"
#include "gw/figures.hpp"

namespace orrery::app::gw {
namespace {

using std::numbers::pi;

// Mollweide's equal-area projection of ra / 2 pi and (dec + pi/2) / pi. East is to the left, as on the sky.
Line mollweide(Line line) {
  for (auto& [x, y] : line) {
    const double wanted = pi * std::sin(pi * (y - 0.5));
    double low = -pi / 2;
    double high = pi / 2;
    for (int pass = 0; pass < 20; ++pass)
      (low + high + std::sin(low + high) < wanted ? low : high) = (low + high) / 2;
    std::tie(x, y) = std::pair((2 - 4 * x) * std::cos(low), std::sin(low));
  }
  return line;
}

// A smooth density over ra / 2 pi and (1 + sin dec) / 2, in which equal areas are equal on the sky. It is
// fitted to half of the samples and its levels are set by the others, so a region holds what it claims to.
class SkyDensity {
 public:
  explicit SkyDensity(const io::Table& table)
      : halves_(halves(table)), mixture_(halves_[0], std::array{0}, RandomStream()) {}

  double log_level(double share) const {
    std::vector<double> values(halves_[1].size());
    for (Index row = 0; row < halves_[1].size(); ++row) values[row] = mixture_.log_density(halves_[1][row]);
    return inference::quantiles(values, {1 - share})[0];
  }

  // In square degrees, by importance sampling, which resolves a region however small.
  double area(double share) const {
    constexpr int draws = 50000;
    const double level = log_level(share);
    RandomStream random;
    double sum = 0;
    for (int draw = 0; draw < draws; ++draw) {
      std::array<double, 2> point{};
      mixture_.draw(random, point);
      if (const double log_density = mixture_.log_density(point); log_density >= level)
        sum += std::exp(-log_density);
    }
    return sum / draws * 360 * 360 / pi;
  }

  Field field() const {
    Field result(720, 360);
    tbb::parallel_for(Index{0}, result.rows, [&](Index row) {
      const double height = (1 - std::cos(pi * (static_cast<double>(row) + 0.5) / 360)) / 2;
      for (Index column = 0; column < result.columns; ++column)
        result.at(column, row) =
            std::exp(mixture_.log_density(std::array{(static_cast<double>(column) + 0.5) / 720, height}));
    });
    return result;
  }

  Line some_samples() const {
    Line points;
    for (Index row = 0; row < halves_[1].size(); row += halves_[1].size() / 1000 + 1)
      points.push_back({halves_[1][row][0], std::acos(1 - 2 * halves_[1][row][1]) / pi});
    return points;
  }

 private:
  static std::array<inference::Samples, 2> halves(const io::Table& table) {
    const std::vector<double> ra = table.numbers("ra");
    const std::vector<double> dec = table.numbers("dec");
    std::array<inference::Samples, 2> parts{inference::Samples{2}, inference::Samples{2}};
    for (std::size_t row = 0; row < std::max<std::size_t>(ra.size(), 2); ++row) {
      const double turns = ra[row % ra.size()] / (2 * pi);
      parts[row % 2].add(std::array{turns - std::floor(turns), (1 + std::sin(dec[row % ra.size()])) / 2}, 0);
    }
    return parts;
  }

  std::array<inference::Samples, 2> halves_;
  inference::Mixture mixture_;
};

// Draws it as layer 0, and returns its labels.
std::string graticule(Drawing& drawing) {
  std::string script;
  const auto trace = [&](auto place) {
    Line line;
    for (int step = 0; step <= 90; ++step) line.push_back(place(step / 90.0));
    drawing.add(0, mollweide(line));
  };
  const auto label = [&](const std::string& text, std::array<double, 2> place, const char* style) {
    const auto [x, y] = mollweide({place})[0];
    script +=
        fmt::format("set label '{}' at {:.3f},{:.3f} {} textcolor '#555555' font ',12'\n", text, x, y, style);
  };
  for (int hour = 0; hour <= 24; hour += 3) {
    trace([&](double part) { return std::array{hour / 24.0, part}; });
    if (hour % 24 != 0) label(fmt::format("{}h", hour), {hour / 24.0, 0.5}, "left offset 0.2,0.5");
  }
  for (int degrees = -60; degrees <= 60; degrees += 30) {
    trace([&](double part) { return std::array{part, 0.5 + degrees / 180.0}; });
    label(fmt::format("{}°", degrees), {1, 0.5 + degrees / 180.0}, "right offset -1.5,0");
  }
  return script;
}

}  // namespace

SkyMap sky_map(std::span<const NamedPosterior> posteriors) {
  Drawing drawing;
  std::string script = graticule(drawing) + fmt::format(R"(unset border
unset tics
set size ratio -1
set xlabel 'Right ascension'
set ylabel 'Declination'
set key above
plot [-2.25:2.05] [-1.03:1.03] {} with lines lc '#bbbbbb' lw 0.6 notitle)",
                                                        Drawing::layer(0));
  std::vector<double> areas;
  for (int series = 0; series < std::ssize(posteriors); ++series) {
    const SkyDensity density(posteriors[series].table);
    areas.push_back(density.area(0.9));
    drawing.add(2 * series + 1, mollweide(density.some_samples()));
    for (const Line& line : density.field().contours(std::exp(density.log_level(0.9))))
      drawing.add(2 * series + 2, mollweide(line));
    const std::string title = fmt::format("{}: 90% in {:.{}f} deg²", posteriors[series].name, areas.back(),
                                          areas.back() < 10 ? 1 : 0);
    script += fmt::format(
        ", \\\n  {1} with points pt 7 ps 0.1 lc '{0}' notitle, \\\n  {2} with lines lc '{0}' lw 1.3 title "
        "{3}",
        series_colours.at(series), Drawing::layer(2 * series + 1), Drawing::layer(2 * series + 2),
        gnuplot_text(title));
  }
  return {{"sky_map",
           "Where the source is, in right ascension and declination: some of the samples, and the smallest "
           "region that holds 90% of them.",
           drawing.table(), script + "\n", 1000, 560},
          areas};
}

}  // namespace orrery::app::gw
