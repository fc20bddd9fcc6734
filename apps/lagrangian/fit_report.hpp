#pragma once

#include <orrery/physics/identification/identify.hpp>

#include "common/json.hpp"
#include "common/report.hpp"
#include "lagrangian/states.hpp"

namespace orrery::app::lagrangian {

// What a fitted model's file and the JSON keep of a fit. `names` are the coordinates'.
Json summarise(const physics::Identification& fit, const Names& names);

// From that summary.
Grid candidates_grid(const Json& summary);
Grid chain_grid(const Json& summary);
std::string describe_choice(const Json& summary);
std::string describe_chain(const Json& summary);

void write_fit_report(const std::filesystem::path& folder, const physics::Identification& fit,
                      const Json& summary);

}  // namespace orrery::app::lagrangian
