#pragma once

#include <orrery/ml/flows/flow.hpp>

namespace orrery::flows {

// Between parameters in their own units and order, and the flow's: standardised reals, then angles in [-1,
// 1). A bounded parameter is stretched over the real line. Outside its bounds `log_det` is -infinity.
Mapped standardise(const std::vector<Support>& supports, const Tensor& x);
Mapped unstandardise(const std::vector<Support>& supports, const Tensor& standardised);

}  // namespace orrery::flows
