#pragma once

#include <span>
#include <string_view>

#include <orrery/core/io/file.hpp>
#include <orrery/core/tensor.hpp>

// What .npy and .safetensors share. Errors here give only the cause; the formats add the file's name.
namespace orrery::io {

inline constexpr std::int64_t max_array_file_bytes = 256 * gibibyte;

// An element type that files use.
struct StoredType {
  std::string_view numpy_code;
  std::string_view safetensors_code;
  Index bytes;
  Dtype loaded_as;
  // Converts one element after another from the machine's byte order, at any alignment.
  void (*load)(std::string_view source, const BlankTensor& destination);
};

// Null if there is none. `naming` is one of the two codes.
const StoredType* find_stored_type(std::string_view StoredType::* naming, std::string_view code);
const StoredType& stored_type(Dtype dtype);

// Refuses too many axes, and sizes whose product no file could hold.
Shape checked_shape(std::span<const std::uint64_t> sizes);

// Refuses `bytes` of the wrong length before it allocates anything.
void require_length(std::string_view bytes, const Shape& shape, const StoredType& type);
Tensor load_elements(std::string_view bytes, const Shape& shape, const StoredType& type);

// A tensor's elements in row-major order, on the host.
class StoredElements {
 public:
  explicit StoredElements(const Tensor& array) : dense_(blank_tensor(array.shape(), array.dtype())) {
    array.copy_to(dense_.bytes.data(), array.dtype());
  }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(dense_.bytes.data()), dense_.bytes.size()};
  }

 private:
  BlankTensor dense_;
};

// The lengths of headers are little-endian numbers of up to eight bytes.
std::uint64_t load_length(std::string_view bytes);
void write_length(OutputFile& file, std::uint64_t length, std::size_t bytes);

}  // namespace orrery::io
