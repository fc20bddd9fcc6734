#pragma once

#include <filesystem>
#include <string_view>

#include <orrery/core/io/file.hpp>
#include <orrery/core/tensor.hpp>

namespace orrery::io {

// NumPy's array format, version 1.0, little-endian and row-major.
void save_npy(const std::filesystem::path& path, const Tensor& array);
// For an array that is written piece by piece: its elements must follow.
void write_npy_header(OutputFile& file, const Shape& shape, Dtype dtype);

// Reads versions 1 to 3, in either byte order and either axis order. Smaller and unsigned dtypes are widened,
// and a complex array gains a last axis of size 2. Anything else is an InputError.
Tensor load_npy(const std::filesystem::path& path);
// The same from memory. `name` stands for the file in messages.
Tensor parse_npy(std::string_view bytes, std::string_view name);

}  // namespace orrery::io
