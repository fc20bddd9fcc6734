#pragma once

#include "common/command.hpp"

// The parameters of merging black holes from their gravitational waves, after Green & Gair 2020
// (arXiv:2008.03312).
namespace orrery::app::gw {

CommandEntry waveform_command();
CommandEntry likelihood_command();
CommandEntry psd_command();
CommandEntry sample_command();
CommandEntry dataset_command();
CommandEntry train_command();
CommandEntry infer_command();
CommandEntry calibrate_command();
CommandEntry reproduce_command();
CommandEntry inject_command();
CommandEntry compare_command();
CommandEntry fetch_command();

}  // namespace orrery::app::gw
