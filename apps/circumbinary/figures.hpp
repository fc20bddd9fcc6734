#pragma once

#include <span>
#include <string>
#include <vector>

#include "circumbinary/scores.hpp"
#include "common/figure.hpp"

namespace orrery::app::circumbinary {

// Square grids at the paper's mu = 0.1, with e changing fastest: one over a, and one over the offset.
std::vector<System> stability_map_grid(int side);
std::vector<System> island_map_grid(int side);

Figure stability_map(const LabelledSystems& grid);

struct GridPrediction {
  Contender contender;
  std::vector<bool> stable;
};
Figure island_map(const LabelledSystems& grid, std::span<const GridPrediction> predictions);

// Accuracy, precision and recall against the size of the envelope.
Figure scores_figure(const std::string& name, const Json& scores);

struct LossCurve {
  std::string title;
  Json history;  // As `train_model` records it.
};
Figure loss_curves(std::span<const LossCurve> curves);

}  // namespace orrery::app::circumbinary
