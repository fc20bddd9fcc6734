#pragma once

#include "gw/flow/chart.hpp"

namespace orrery::app::gw {

// What the small flow is told of the data: numbers of order one that describe its peak. A saved model depends
// on each of them and on their order.
std::vector<float> peak_context(const Chart& chart, const Peak& peak);

}  // namespace orrery::app::gw
