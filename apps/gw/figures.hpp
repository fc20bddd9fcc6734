#pragma once

#include <span>
#include <string>
#include <vector>

#include <orrery/physics/gw/likelihood.hpp>

#include "common/figure.hpp"
#include "gw/libraries.hpp"

namespace orrery::app::gw {

// For the first, second and third of several things in a figure.
inline constexpr std::array series_colours{colour::blue, colour::vermilion, colour::green};

// Samples to draw, in columns with bilby's names. A figure overlays up to three.
struct NamedPosterior {
  std::string name;
  io::Table table;
};

// Of those among the 15 parameters that all the posteriors have and that vary.
Figure corner_plot(std::span<const NamedPosterior> posteriors);
// The same of the six quantities that are usually quoted.
Figure summary_plot(std::span<const NamedPosterior> posteriors);

struct SkyMap {
  Figure figure;
  std::vector<double> areas;  // Of each posterior's 90% region, in square degrees.
};

SkyMap sky_map(std::span<const NamedPosterior> posteriors);

// Each detector's whitened strain around the merger, under this source's signal.
Figure whitened_strain_plot(const Likelihood& exact, const Parameters& source);

}  // namespace orrery::app::gw
