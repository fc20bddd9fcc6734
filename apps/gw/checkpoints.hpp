#pragma once

#include <optional>
#include <string>

#include <orrery/ml/inference/chains.hpp>
#include <orrery/ml/inference/smc.hpp>

#include "common/workspace.hpp"

namespace orrery::app::gw {

// The sampler's progress, by name. Without a workspace nothing is saved or found.
class Checkpoints {
 public:
  explicit Checkpoints(const Workspace* workspace) : workspace_(workspace) {}

  void save(const std::string& name, const inference::Tempered& run) const;
  void save(const std::string& name, const inference::Chains& chains) const;
  std::optional<inference::Tempered> find_run(const std::string& name) const;
  std::optional<inference::Chains> find_chains(const std::string& name) const;

 private:
  struct Saved {
    std::array<double, 4> notes;
    inference::Samples samples;
  };

  void write(const std::string& name, const Saved& saved) const;
  std::optional<Saved> read(const std::string& name) const;

  const Workspace* workspace_;
};

}  // namespace orrery::app::gw
