#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <orrery/ml/nn/mlp.hpp>

namespace orrery {

// The state_dict of a PyTorch MLP, from safetensors.torch.save_file. It does not record the activation.
//
// `layers` names the nn.Linear modules from input to output. It may be left out if their names differ only in
// a last number, as in nn.Sequential, or fc1, fc2. A file with any other tensors is an InputError.
nn::Mlp load_torch_mlp(const std::filesystem::path& path, nn::Activation activation,
                       std::vector<std::string> layers = {});

// The state_dict of nn.Sequential(Linear, activation, ..., Linear), for safetensors.torch.load_file.
void save_torch_mlp(const std::filesystem::path& path, const nn::Mlp& net);

}  // namespace orrery
