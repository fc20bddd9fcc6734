#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include <orrery/ml/nn/mlp.hpp>

#include "circumbinary/simulation.hpp"
#include "common/json.hpp"

namespace orrery::app::circumbinary {

// The authors' two measures of nearness to a mean-motion resonance, from the period ratio z = a^1.5.
enum class Resonance : std::uint8_t {
  fraction,  // (z - floor z) / 2, as in the paper.
  distance,  // From z to the nearest integer.
};
const char* name_of(Resonance resonance);
Resonance resonance_named(std::string_view name);

// A network's inputs before scaling: a float32 row (mu, offset, e, resonance) for each system.
inline constexpr Index feature_count = 4;
Tensor features(std::span<const System> systems, Resonance resonance);

struct Interval {
  double low = 0;
  double high = 0;

  bool contains(double value) const { return value >= low && value <= high; }
};

// The box of systems that a network was trained on.
struct Coverage {
  Interval e, mu, offset;
};

// A trained classifier, and all that is needed to use it rightly.
struct Model {
  // Its first output is the logit of "stable". A second one, if present, is that of the share that survives.
  nn::Mlp network;
  // The network takes (features - centre) / scale.
  Tensor centre;
  Tensor scale;
  Resonance resonance = Resonance::fraction;
  Coverage coverage;
  Horizon horizon;
  // Of its training.
  Json settings;
  Json results;

  // What the network says, whether or not it covers these systems.
  std::vector<double> probabilities(std::span<const System> systems) const;
};

void save_model(const std::filesystem::path& path, const Model& model);
// An empty path gives the built-in model.
Model load_model(const std::filesystem::path& path);

}  // namespace orrery::app::circumbinary
