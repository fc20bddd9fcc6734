#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <orrery/core/io/safetensors.hpp>
#include <orrery/core/ops.hpp>
#include <orrery/ml/torch.hpp>

namespace orrery {
namespace {

using Stored = std::map<std::string, Tensor>;

// The file lists its tensors by the alphabet, so only numbers can tell their order.
std::vector<std::string> numbered_layers(const Stored& tensors) {
  constexpr std::string_view ending = ".weight";
  std::vector<std::string> layers;
  std::set<std::string> stems;
  for (const auto& [name, values] : tensors) {
    if (!name.ends_with(ending)) continue;
    const std::string& layer = layers.emplace_back(name.substr(0, name.size() - ending.size()));
    stems.insert(layer.substr(0, layer.find_last_not_of("0123456789") + 1));
  }
  if (layers.empty()) throw InputError("it has no tensor named LAYER.weight");
  if (stems.size() > 1)
    throw InputError(
        fmt::format("the order of its layers {} is not known; list them", fmt::join(layers, ", ")));
  std::ranges::sort(layers, {}, [](const std::string& layer) { return std::pair(layer.size(), layer); });
  return layers;
}

nn::Linear take_layer(Stored& tensors, const std::string& name) {
  const auto weight = tensors.extract(name + ".weight");
  const auto bias = tensors.extract(name + ".bias");
  if (!weight || weight.mapped().rank() != 2 || !is_floating(weight.mapped().dtype()) ||
      (bias && bias.mapped().shape() != Shape{weight.mapped().size(0)}))
    throw InputError(fmt::format("it has no linear layer '{}'", name));
  nn::Linear layer;
  layer.weight = contiguous(transpose(weight.mapped()));
  const Dtype dtype = layer.weight.dtype();
  layer.bias = bias ? astype(bias.mapped(), dtype) : zeros({layer.weight.size(1)}, dtype);
  return layer;
}

}  // namespace

nn::Mlp load_torch_mlp(const std::filesystem::path& path, nn::Activation activation,
                       std::vector<std::string> layers) {
  Stored tensors = io::load_safetensors(path).tensors;
  nn::Mlp net;
  net.activation = activation;
  try {
    if (layers.empty()) layers = numbered_layers(tensors);
    for (const std::string& name : layers) {
      const nn::Linear layer = take_layer(tensors, name);
      if (!net.layers.empty() && net.layers.back().weight.size(1) != layer.weight.size(0))
        throw InputError(fmt::format("'{}' takes {} inputs, but the layer before it gives {}", name,
                                     layer.weight.size(0), net.layers.back().weight.size(1)));
      net.layers.push_back(layer);
    }
    if (!tensors.empty())
      throw InputError(fmt::format("an MLP has no place for its '{}'", tensors.begin()->first));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
  return net;
}

void save_torch_mlp(const std::filesystem::path& path, const nn::Mlp& net) {
  io::Archive archive;
  for (std::size_t layer = 0; layer < net.layers.size(); ++layer) {
    // The activations take the odd places.
    archive.tensors[fmt::format("{}.weight", 2 * layer)] = transpose(net.layers[layer].weight);
    archive.tensors[fmt::format("{}.bias", 2 * layer)] = net.layers[layer].bias;
  }
  io::save_safetensors(path, archive);
}

}  // namespace orrery
