#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "gw/figures.hpp"

namespace orrery::app::gw {

Figure whitened_strain_plot(const Likelihood& exact, const Parameters& source) {
  const Observation& observation = exact.observation();
  // Up to a little past the ringdown, and back over the last dozen cycles or so. Both scale with the mass.
  const double mass = (source.mass_1 + source.mass_2) * solar_mass_seconds;
  const double highest =
      std::clamp(0.12 / mass, observation.grid[1], observation.grid[observation.grid.size() - 1]);
  const double before = std::max(600 * mass, 0.15);
  const double after = std::max(150 * mass, 0.05);

  Figure figure{"whitened_strain", fmt::format("The strain from {:.0f} to {:.0f} Hz, whitened so that noise "
                                               "has unit variance, under the likeliest sample's signal.",
                                               observation.grid[0], highest)};
  const auto detectors = static_cast<int>(observation.segments.size());
  figure.height = 60 + 220 * detectors;
  figure.script = fmt::format(
      "set multiplot layout {},1 margins 0.08, 0.98, {:.3f}, 0.97 spacing 0.06\nset key top left horizontal\n"
      "set format x ''\nset xrange [{:.4f}:{:.4f}]\nset offsets 0, 0, graph 0.12, 0\n",
      detectors, 65.0 / figure.height, -before, after);
  for (int detector = 0; detector < detectors; ++detector) {
    const Segment& segment = observation.segments[detector];
    const Strain data = observation.whitened_series(segment.strain, segment, highest);
    const Strain signal = observation.whitened_series(exact.strain(detector, source), segment, highest);
    const auto first = static_cast<Index>((source.geocent_time - before - data.start) * data.rate);
    const Index size = std::ssize(data.samples);
    std::vector<double> times;
    std::vector<double> recorded;
    std::vector<double> modelled;
    for (Index sample = first; sample <= first + std::llround((before + after) * data.rate); ++sample) {
      times.push_back(data.time(sample) - source.geocent_time);
      recorded.push_back(data.samples[(sample % size + size) % size]);
      modelled.push_back(signal.samples[(sample % size + size) % size]);
    }
    figure.data.add(data.detector + "_time", times)
        .add(data.detector + "_strain", recorded)
        .add(data.detector + "_signal", modelled);
    if (detector + 1 == detectors)
      figure.script +=
          fmt::format("set format x\nset xlabel 'Seconds after GPS {:.4f}'\n", source.geocent_time);
    figure.script += fmt::format(R"(set ylabel '{0} (noise deviations)'
plot data using "{0}_time":"{0}_strain" with lines lc '#999999' title 'Whitened strain', \
  data using "{0}_time":"{0}_signal" with lines lc '{1}' lw 2 title 'Best waveform'
)",
                                 data.detector, series_colours.at(detector));
  }
  figure.script += "unset multiplot\n";
  return figure;
}

}  // namespace orrery::app::gw
