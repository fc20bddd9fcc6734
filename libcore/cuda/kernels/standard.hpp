#pragma once

// NVRTC has no standard library, and libcu++ takes seconds to compile. This is as much of one as the code
// that the CPU and the GPU share needs.

namespace std {

using size_t = unsigned long;
using uint8_t = unsigned char;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

template <class T, size_t count>
struct array {
  T items[count];

  constexpr T& operator[](size_t i) { return items[i]; }
  constexpr const T& operator[](size_t i) const { return items[i]; }
  constexpr T* begin() { return items; }
  constexpr T* end() { return items + count; }
  constexpr const T* begin() const { return items; }
  constexpr const T* end() const { return items + count; }
  static constexpr size_t size() { return count; }
};

template <class T, class... Rest>
array(T, Rest...) -> array<T, 1 + sizeof...(Rest)>;

struct plus {
  constexpr auto operator()(auto a, auto b) const { return a + b; }
};
struct minus {
  constexpr auto operator()(auto a, auto b) const { return a - b; }
};
struct multiplies {
  constexpr auto operator()(auto a, auto b) const { return a * b; }
};

namespace numbers {
constexpr double pi = 3.141592653589793238462643383279502884;
}

}  // namespace std
