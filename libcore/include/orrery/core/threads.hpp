#pragma once

namespace orrery {

// Limits every parallel loop in the process; 0 restores one thread per core. Results never depend on it.
void set_threads(int count);
int threads();

}  // namespace orrery
