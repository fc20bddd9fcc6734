#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "circumbinary/model.hpp"

namespace orrery::app::circumbinary {

// How a classifier is built and trained.
struct Recipe {
  // Lam & Kipping's: ReLU layers with dropout, inputs as they are, and RMSprop at a constant rate.
  static Recipe paper(std::span<const System> systems);
  // Ours: SiLU layers, standardised inputs, and AdamW over one cycle of the rate. Where the shares of
  // surviving orbits are known it learns them too, since they say more about a system than its label does.
  static Recipe orrery(std::span<const System> systems);

  bool is_papers = false;
  Index depth = 0;
  Index width = 0;
  Index epochs = 0;
  Index batch = 0;
  double rate = 0;
  double validation_share = 0;
  Resonance resonance = Resonance::fraction;

  Json to_json() const;
};

struct Training {
  Recipe recipe;
  Horizon horizon;  // What the labels refer to.
  std::uint64_t seed = 0;
  const Context* context = nullptr;  // It chooses the device. Without it, that is the CPU.

  Json settings() const;

  // Shows its progress under `label`, and continues from `checkpoint` if that exists. The model has the
  // weights of the epoch with the lowest validation loss, and its results include a "history" of the losses.
  Model run(const LabelledSystems& data, const std::string& label,
            const std::filesystem::path& checkpoint) const;
};

}  // namespace orrery::app::circumbinary
