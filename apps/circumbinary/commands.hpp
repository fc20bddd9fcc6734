#pragma once

#include "common/command.hpp"

// The stability of circumbinary planets, after Lam & Kipping 2018 (arXiv:1801.03955).
namespace orrery::app::circumbinary {

CommandEntry predict_command();
CommandEntry simulate_command();
CommandEntry train_command();
CommandEntry evaluate_command();
CommandEntry map_command();
CommandEntry reproduce_command();

}  // namespace orrery::app::circumbinary
