#pragma once

#include "common/command.hpp"

namespace orrery::app::selftest {

CommandEntry selftest_command();

}  // namespace orrery::app::selftest
