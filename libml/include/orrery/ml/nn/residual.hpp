#pragma once

#include <optional>

#include <orrery/ml/nn/activations.hpp>
#include <orrery/ml/nn/batch_norm.hpp>
#include <orrery/ml/nn/linear.hpp>

namespace orrery::nn {

struct ResidualOptions {
  Index hidden = 64;
  Index blocks = 2;
  // Features of a second input, which joins the first layer and, if `gated`, scales each block's output.
  Index context = 0;
  bool gated = true;
  bool batch_norm = false;
  // The i-th of as many equal shares of the outputs as there are inputs sees only the inputs before i
  // (Germain et al. 2015).
  bool autoregressive = false;
  Activation activation = silu;
  Dtype dtype = float32;
};

// A linear layer, blocks of two layers each with a skip connection, and a linear layer (He et al. 2016, with
// the gates of Durkan et al. 2019). Each block starts close to the identity.
struct ResidualNet {
  struct Block {
    std::vector<BatchNorm> norms;
    std::vector<Linear> layers;
    std::optional<Linear> gate;

    void fields(auto& visit) {
      visit("norms", norms);
      visit("layers", layers);
      visit("gate", gate);
    }
  };

  ResidualNet() = default;
  ResidualNet(Index inputs, Index outputs, const Key& key, const ResidualOptions& options = {});

  // x is [rows, inputs]. The context is [rows, context], or one row for all, which is then projected only
  // once.
  Tensor operator()(const Tensor& x, const Tensor& context = {}, TrainingPass* training = nullptr) const;

  void fields(auto& visit) {
    visit("input", input);
    visit("context_weight", context_weight);
    visit("blocks", blocks);
    visit("output", output);
    visit("activation", activation);
    visit("autoregressive", autoregressive);
  }

  Linear input;
  Tensor context_weight;
  std::vector<Block> blocks;
  Linear output;
  Activation activation = identity;
  bool autoregressive = false;
};

}  // namespace orrery::nn
