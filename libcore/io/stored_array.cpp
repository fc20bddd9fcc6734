#include "io/stored_array.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include <fmt/core.h>

namespace orrery::io {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are written in the machine's byte order");

// IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction.
float from_half(std::uint16_t bits) {
  const std::uint32_t exponent = bits >> 10 & 0x1F;
  const std::uint32_t fraction = bits & 0x3FF;
  const std::uint32_t rebiased = exponent == 0x1F ? 0xFF : exponent + 127 - 15;
  const float magnitude = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                        : std::bit_cast<float>(rebiased << 23 | fraction << 13);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

// The upper half of a float32.
float from_bfloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::int64_t from_uint64(std::uint64_t value) {
  if (value > std::numeric_limits<std::int64_t>::max()) {
    throw InputError(fmt::format("the value {} does not fit in int64", value));
  }
  return static_cast<std::int64_t>(value);
}

template <class Stored, Element Loaded>
Loaded cast(Stored value) {
  return static_cast<Loaded>(value);
}

template <class Stored, Element Loaded, Loaded (*convert)(Stored) = cast<Stored, Loaded>>
constexpr StoredType describe(std::string_view numpy_code, std::string_view safetensors_code) {
  const auto load = [](std::string_view source, const BlankTensor& destination) {
    const char* next = source.data();
    for (Loaded& element : destination.elements<Loaded>()) {
      Stored value;
      std::memcpy(&value, next, sizeof value);
      next += sizeof value;
      element = convert(value);
    }
  };
  return {numpy_code, safetensors_code, sizeof(Stored), dtype_of<Loaded>, load};
}

// Our own dtypes come first, so that `stored_type` finds them.
constexpr std::array stored_types{
    describe<std::uint8_t, bool>("b1", "BOOL"),
    describe<std::int32_t, std::int32_t>("i4", "I32"),
    describe<std::int64_t, std::int64_t>("i8", "I64"),
    describe<float, float>("f4", "F32"),
    describe<double, double>("f8", "F64"),
    describe<std::int8_t, std::int32_t>("i1", "I8"),
    describe<std::int16_t, std::int32_t>("i2", "I16"),
    describe<std::uint8_t, std::int32_t>("u1", "U8"),
    describe<std::uint16_t, std::int32_t>("u2", "U16"),
    describe<std::uint32_t, std::int64_t>("u4", "U32"),
    describe<std::uint64_t, std::int64_t, from_uint64>("u8", "U64"),
    describe<std::uint16_t, float, from_half>("f2", "F16"),
    describe<std::uint16_t, float, from_bfloat>("", "BF16"),
};

}  // namespace

const StoredType* find_stored_type(std::string_view StoredType::* naming, std::string_view code) {
  const auto found = std::ranges::find(stored_types, code, naming);
  return code.empty() || found == stored_types.end() ? nullptr : &*found;
}

const StoredType& stored_type(Dtype dtype) {
  return *std::ranges::find(stored_types, dtype, &StoredType::loaded_as);
}

Shape checked_shape(std::span<const std::uint64_t> sizes) {
  if (sizes.size() > max_rank) {
    throw InputError(fmt::format("the array has {} axes; the limit is {}", sizes.size(), max_rank));
  }
  Shape shape;
  double elements = 1;  // An empty axis counts as one, since the strides of the others must not overflow.
  for (const std::uint64_t size : sizes) {
    elements *= std::max(static_cast<double>(size), 1.0);
    shape.push_back(static_cast<Index>(size));
  }
  if (elements > 0x1p56) {
    throw InputError(fmt::format("the header is damaged: it claims {:.3g} elements", elements));
  }
  return shape;
}

void require_length(std::string_view bytes, const Shape& shape, const StoredType& type) {
  const Index expected = shape.elements() * type.bytes;
  if (std::ssize(bytes) == expected) return;
  throw InputError(fmt::format("the shape {} needs {} bytes of data, but there are {}; the file is {}",
                               to_string(shape), expected, bytes.size(),
                               std::ssize(bytes) < expected ? "cut short or damaged" : "damaged"));
}

Tensor load_elements(std::string_view bytes, const Shape& shape, const StoredType& type) {
  require_length(bytes, shape, type);
  BlankTensor blank = blank_tensor(shape, type.loaded_as);
  type.load(bytes, blank);
  return std::move(blank.tensor);
}

std::uint64_t load_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), bytes.size());
  return length;
}

void write_length(OutputFile& file, std::uint64_t length, std::size_t bytes) {
  file.write({reinterpret_cast<const char*>(&length), bytes});
}

}  // namespace orrery::io
