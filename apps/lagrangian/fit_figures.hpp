#pragma once

#include <orrery/physics/identification/identify.hpp>

#include "common/figure.hpp"
#include "lagrangian/states.hpp"

// The figures of `fit`'s report. `names` are the coordinates'.
namespace orrery::app::lagrangian {

Figure forecasts_figure(const physics::Identification& fit, const Names& names);
Figure horizon_figure(const physics::Identification& fit, const Names& names);
Figure energy_budget_figure(const physics::Identification& fit);
Figure potential_figure(const physics::Identification& fit, const Names& names);

}  // namespace orrery::app::lagrangian
