#pragma once

namespace orrery::app::bench {

// The most float32 operations a second that one core can do, by multiply-adds in registers.
double peak_operations();

}  // namespace orrery::app::bench
