#include <orrery/ml/nn/dropout.hpp>
#include <orrery/ml/nn/mlp.hpp>

namespace orrery::nn {

Mlp::Mlp(const std::vector<Index>& widths, Activation activation, const Key& key, const MlpOptions& options)
    : activation(activation), dropout(options.dropout) {
  if (widths.size() < 2) throw InputError("Mlp: give at least two widths, the inputs and the outputs");
  for (std::size_t i = 1; i < widths.size(); ++i) {
    layers.emplace_back(widths[i - 1], widths[i], key.fold(i), options.init, options.dtype);
  }
}

Tensor Mlp::operator()(const Tensor& x, const std::optional<Key>& key) const {
  if (layers.empty()) throw Error("Mlp: this network has no layers");
  Tensor hidden = x;
  for (std::size_t i = 0; i + 1 < layers.size(); ++i) {
    hidden =
        nn::dropout(activation(layers[i](hidden)), dropout, key ? std::optional(key->fold(i)) : std::nullopt);
  }
  return layers.back()(hidden);
}

std::vector<Index> Mlp::widths() const {
  std::vector<Index> sizes;
  for (const Linear& layer : layers) {
    if (sizes.empty()) sizes.push_back(layer.weight.size(0));
    sizes.push_back(layer.weight.size(1));
  }
  return sizes;
}

}  // namespace orrery::nn
