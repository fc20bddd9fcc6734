#pragma once

#include <optional>
#include <vector>

#include <orrery/ml/nn/activations.hpp>
#include <orrery/ml/nn/linear.hpp>

namespace orrery::nn {

struct MlpOptions {
  // After each hidden layer, when the network is given a key.
  double dropout = 0;
  Initialiser init = glorot_uniform;
  Dtype dtype = float32;
};

// A multilayer perceptron: linear layers with an activation after all but the last.
struct Mlp {
  Mlp() = default;
  // `widths` runs from the inputs to the outputs.
  Mlp(const std::vector<Index>& widths, Activation activation, const Key& key,
      const MlpOptions& options = {});

  // In a loss, pass `batch.key`: it is set in training and empty in validation.
  Tensor operator()(const Tensor& x, const std::optional<Key>& key = std::nullopt) const;

  std::vector<Index> widths() const;

  void fields(auto& visit) {
    visit("layers", layers);
    visit("activation", activation);
    visit("dropout", dropout);
  }

  std::vector<Linear> layers;
  Activation activation = identity;
  double dropout = 0;
};

}  // namespace orrery::nn
