#pragma once

#include "circumbinary/prediction.hpp"

namespace orrery::app::circumbinary {

// Each row's mean probability over `samples` draws from its uncertainties. Its method is the last of rule,
// network and simulation that any of them needed.
Predictions predict_within_errors(const Predictor& predictor, std::span<const Elements> rows,
                                  std::span<const Given> uncertainties, std::int64_t samples,
                                  const HorizonOptions& horizon, const Workspace* workspace);

}  // namespace orrery::app::circumbinary
