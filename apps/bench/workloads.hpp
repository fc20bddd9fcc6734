#pragma once

// The workloads of tests/peers/peer_steps.py, written as a user of the library would write them.

#include <functional>
#include <string>
#include <vector>

#include <orrery/core/random.hpp>

#include "bench/sampler.hpp"

namespace orrery::app::bench {

struct Workload {
  std::string name;
  std::function<void(const Key&, Sampler&)> train;
  std::function<void(const Key&, Sampler&)> infer;
};

std::vector<Workload> workloads();
// Those of tests/peers/peer_programs.py, which only train.
std::vector<Workload> programs();

}  // namespace orrery::app::bench
