#include <vector>

#include "bench/commands.hpp"
#include "circumbinary/commands.hpp"
#include "common/command.hpp"
#include "gw/commands.hpp"
#include "lagrangian/commands.hpp"
#include "selftest/commands.hpp"

int main(int count, char** arguments) {
  using namespace orrery::app;
  const std::vector<CommandEntry> commands{
      circumbinary::predict_command(),
      circumbinary::simulate_command(),
      circumbinary::train_command(),
      circumbinary::evaluate_command(),
      circumbinary::map_command(),
      circumbinary::reproduce_command(),
      lagrangian::fit_command(),
      lagrangian::simulate_command(),
      lagrangian::train_command(),
      lagrangian::evaluate_command(),
      lagrangian::accelerations_command(),
      lagrangian::rollout_command(),
      lagrangian::reproduce_command(),
      gw::waveform_command(),
      gw::likelihood_command(),
      gw::psd_command(),
      gw::sample_command(),
      gw::dataset_command(),
      gw::train_command(),
      gw::infer_command(),
      gw::calibrate_command(),
      gw::reproduce_command(),
      gw::inject_command(),
      gw::compare_command(),
      gw::fetch_command(),
      bench::bench_command(),
      selftest::selftest_command(),
  };
  return run_program(commands, {arguments + 1, arguments + count});
}
