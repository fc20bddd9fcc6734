#pragma once

#include "circumbinary/prediction.hpp"

namespace orrery::app::circumbinary {

// For each system, whatever its own a, the a beyond which every planet is predicted to be stable. Islands of
// stability may lie inside it. NaN if nothing is unstable from a tenth of the boundary outwards.
std::vector<double> critical_axes(const Predictor& predictor, std::span<const Elements> systems,
                                  const HorizonOptions& horizon, const Workspace* workspace);

}  // namespace orrery::app::circumbinary
