#pragma once

#include "common/command.hpp"

namespace orrery::app {

// A command that every rank runs under MPI; any other is run by the first rank alone. `run_sweep` and `fit`
// share out the work, and a Workspace belongs to the first rank. The command must see to it that only the
// first rank writes: `if (!ranks::is_first()) return {};`.
class SpanningCommand : public Command {};

}  // namespace orrery::app
