#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include <orrery/core/tensor.hpp>

namespace orrery::io {

// The contents of a .safetensors file. Names and metadata are UTF-8.
struct Archive {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

// Equal archives give equal bytes.
void save_safetensors(const std::filesystem::path& path, const Archive& archive);

// Smaller and unsigned dtypes are widened. A damaged file is an InputError.
Archive load_safetensors(const std::filesystem::path& path);
// The same from memory, at any alignment. `name` stands for the file in messages.
Archive parse_safetensors(std::string_view bytes, std::string_view name);

}  // namespace orrery::io
