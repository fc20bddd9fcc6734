#pragma once

#include "common/command.hpp"

namespace orrery::app::bench {

CommandEntry bench_command();

}  // namespace orrery::app::bench
