#pragma once

#include <filesystem>
#include <string>

#include "gw/data.hpp"
#include "gw/sampler.hpp"

namespace orrery::app::gw {

// The median and the 5% and 95% points.
Json interval(std::vector<double> values);
// "31.2 [29.6, 32.7]", to the digits that its width calls for.
std::string format_interval(const Json& interval);

// Writes posterior.csv, bilby_result.json, the figures and report.html, and returns the results.
Json write_posterior(const std::filesystem::path& folder, const Posterior& posterior, const Data& data,
                     const Likelihood& exact, const SourcePrior& prior, const Json& settings);

// Those that loading the data has not already shown.
void note_warnings(const Json& results, const Data& data);

// Those results, for a terminal.
std::string summarise(const Json& results, const std::filesystem::path& folder);

}  // namespace orrery::app::gw
