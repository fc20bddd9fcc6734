#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include <orrery/ml/nn/mlp.hpp>

#include "circumbinary/features.hpp"
#include "circumbinary/simulation.hpp"
#include "common/json.hpp"

namespace orrery::app::circumbinary {

struct Interval {
  double low = 0;
  double high = 0;

  bool contains(double value) const { return value >= low && value <= high; }
};

// The box of systems that a network was trained on.
struct Coverage {
  Interval e, mu, offset, e_planet, inclination;
  // Whether the outermost systems were stable, so that wider orbits can be taken to be.
  bool is_stable_beyond = false;

  bool contains_but_for_offset(const System& system) const;
};

// A trained classifier, and all that is needed to use it rightly.
struct Model {
  static Model load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  // Its first output is the logit of "stable". A second one, if present, is that of the share that survives.
  nn::Mlp network;
  // The network takes (features - centre) / scale.
  Tensor centre;
  Tensor scale;
  Features features;
  Coverage coverage;
  Horizon horizon;
  // Of its training.
  Json settings;
  Json results;

  // What the network says, whether or not it covers these systems.
  std::vector<double> probabilities(std::span<const System> systems) const;
};

// The one for the paper's planets, then the one for eccentric and inclined ones.
std::vector<Model> builtin_models();

}  // namespace orrery::app::circumbinary
