#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace orrery {

// In order of promotion: an op on two dtypes gives the later one.
enum class Dtype : std::uint8_t { boolean, int32, int64, float32, float64 };

inline constexpr Dtype boolean = Dtype::boolean;
inline constexpr Dtype int32 = Dtype::int32;
inline constexpr Dtype int64 = Dtype::int64;
inline constexpr Dtype float32 = Dtype::float32;
inline constexpr Dtype float64 = Dtype::float64;

template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> ||
                  std::same_as<T, float> || std::same_as<T, double>;

template <Element T>
inline constexpr Dtype dtype_of = std::same_as<T, bool>           ? boolean
                                  : std::same_as<T, std::int32_t> ? int32
                                  : std::same_as<T, std::int64_t> ? int64
                                  : std::same_as<T, float>        ? float32
                                                                  : float64;

// Calls `function` with a zero of the C++ type that `dtype` stands for.
template <class Function>
constexpr decltype(auto) dispatch(Dtype dtype, Function&& function) {
  if (dtype == float32) return function(float{});
  if (dtype == float64) return function(double{});
  if (dtype == int64) return function(std::int64_t{});
  if (dtype == int32) return function(std::int32_t{});
  return function(bool{});
}

constexpr bool is_floating(Dtype dtype) { return dtype >= float32; }

// Bytes per element.
constexpr std::int64_t size_of(Dtype dtype) {
  return dispatch(dtype, [](auto zero) { return std::int64_t{sizeof zero}; });
}

// NumPy's name: "bool", "int32", "float64", ...
std::string_view name_of(Dtype dtype);

}  // namespace orrery
