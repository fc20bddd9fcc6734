#pragma once

#include "common/command.hpp"

// Lagrangian neural networks, after Cranmer et al. 2020 (arXiv:2003.04630).
namespace orrery::app::lagrangian {

CommandEntry simulate_command();
CommandEntry train_command();
CommandEntry fit_command();
CommandEntry evaluate_command();
CommandEntry accelerations_command();
CommandEntry rollout_command();
CommandEntry reproduce_command();

}  // namespace orrery::app::lagrangian
