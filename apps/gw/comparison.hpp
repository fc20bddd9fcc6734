#pragma once

#include "common/json.hpp"
#include "common/report.hpp"
#include "gw/figures.hpp"

namespace orrery::app::gw {

// Each shared quantity's intervals and Jensen-Shannon divergence, and the largest of those. The second
// posterior is the one to judge by.
Json compare(std::span<const NamedPosterior, 2> pair);

// Those results, for people.
Grid comparison_grid(const Json& results, std::span<const NamedPosterior, 2> pair);
std::string verdict(const Json& results, std::span<const NamedPosterior, 2> pair);

}  // namespace orrery::app::gw
