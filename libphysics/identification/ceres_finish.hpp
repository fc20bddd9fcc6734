#pragma once

#include "fit.hpp"

namespace orrery::physics::identification {

// Solves a fit's present problem with Ceres, within the parameters' bounds. False, with the fit as it was, if
// Orrery was built without Ceres or that finds no solution.
bool finish_with_ceres(Fit& fit);

}  // namespace orrery::physics::identification
