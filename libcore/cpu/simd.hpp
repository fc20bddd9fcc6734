#pragma once

// What the kernels need beyond xsimd 8, for any vector width.

#include <array>
#include <cstring>
#include <utility>

#include <xsimd/xsimd.hpp>

#include <orrery/core/shape.hpp>

namespace orrery::cpu {

template <class T>
using Vector = xsimd::batch<T>;

template <class T>
inline constexpr Index lanes = Vector<T>::size;

// Compilers vectorise loops over bytes, but not over bools.
template <class T>
using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

// Calls `body(i)` with each i in [0, count) as a constant, so that arrays indexed by it can live in
// registers.
template <int count, class Body>
[[gnu::always_inline]] inline void unrolled(Body&& body) {
  [&]<int... i>(std::integer_sequence<int, i...>) __attribute__((always_inline)) {
    (body(std::integral_constant<int, i>{}), ...);
  }(std::make_integer_sequence<int, count>{});
}

template <class T>
[[gnu::always_inline]] inline Vector<T> load(const T* source) {
  return Vector<T>::load_unaligned(source);
}

// a b + c in one expression, which compilers fuse. xsimd 8 has no fused form for AVX-512.
template <class T>
[[gnu::always_inline]] inline Vector<T> multiply_add(Vector<T> a, Vector<T> b, Vector<T> c) {
  return a.data * b.data + c.data;
}

#if defined(__AVX2__) && !defined(__AVX512F__)
template <class T>
__m256i first_lanes(Index count) {
  const auto words = static_cast<int>(count * sizeof(T) / 4);
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
#endif

// The first `count` lanes from memory and `rest` in the others. Nothing beyond them is touched.
template <std::floating_point T>
[[gnu::always_inline]] inline Vector<T> load_first(const T* source, Index count, T rest = 0) {
  constexpr bool single = std::same_as<T, float>;
#if defined(__AVX512F__)
  if constexpr (single) {
    return _mm512_mask_loadu_ps(Vector<T>(rest), (1U << count) - 1, source);
  } else {
    return _mm512_mask_loadu_pd(Vector<T>(rest), (1U << count) - 1, source);
  }
#elif defined(__AVX2__)
  const __m256i mask = first_lanes<T>(count);
  if constexpr (single) {
    return _mm256_blendv_ps(Vector<T>(rest), _mm256_maskload_ps(source, mask), _mm256_castsi256_ps(mask));
  } else {
    return _mm256_blendv_pd(Vector<T>(rest), _mm256_maskload_pd(source, mask), _mm256_castsi256_pd(mask));
  }
#else
  static_cast<void>(single);
  std::array<T, lanes<T>> padded;
  for (Index i = 0; i < lanes<T>; ++i) padded[i] = i < count ? source[i] : rest;
  return load(padded.data());
#endif
}

template <std::floating_point T>
[[gnu::always_inline]] inline void store_first(T* destination, Index count, Vector<T> value) {
#if defined(__AVX512F__)
  if constexpr (std::same_as<T, float>) {
    _mm512_mask_storeu_ps(destination, (1U << count) - 1, value);
  } else {
    _mm512_mask_storeu_pd(destination, (1U << count) - 1, value);
  }
#else
  // AVX2's masked store is slower than this on AMD processors.
  if (count == lanes<T>) return value.store_unaligned(destination);
  std::array<T, lanes<T>> padded;
  value.store_unaligned(padded.data());
  for (Index i = 0; i < std::min(count, lanes<T> - 1); ++i) destination[i] = padded[i];
#endif
}

// Lane i of the result is lane `pick(i)` of a followed by b.
template <auto pick, class T>
[[gnu::always_inline]] inline Vector<T> shuffle(Vector<T> a, Vector<T> b) {
  return [&]<int... i>(std::integer_sequence<int, i...>) __attribute__((always_inline)) {
    return __builtin_shufflevector(a.data, b.data, pick(i)...);
  }(std::make_integer_sequence<int, lanes<T>>{});
}

// All the lanes combined into one number, as a tree.
template <int distance = 1, class T, class Combine>
[[gnu::always_inline]] inline T combine_lanes(Vector<T> x, Combine combine) {
  if constexpr (distance == lanes<T>) {
    return x.data[0];
  } else {
    constexpr auto partner = [](int i) { return i ^ distance; };
    return combine_lanes<2 * distance, T>(combine(x, shuffle<partner, T>(x, x)), combine);
  }
}

// Lane i is `combine_lanes(item(i))`, by the same tree, but neighbouring items share each shuffle.
template <class T, int count = lanes<T>, class Item, class Combine>
[[gnu::always_inline]] inline Vector<T> combine_lanes_of_each(const Item& item, Combine combine,
                                                              int first = 0) {
  if constexpr (count == 1) {
    return item(first);
  } else {
    const Vector<T> a = combine_lanes_of_each<T, count / 2>(item, combine, first);
    const Vector<T> b = combine_lanes_of_each<T, count / 2>(item, combine, first + count / 2);
    constexpr auto even = [](int i) { return 2 * i; };
    constexpr auto odd = [](int i) { return 2 * i + 1; };
    return combine(shuffle<even, T>(a, b), shuffle<odd, T>(a, b));
  }
}

// Transposes a square of vectors by swapping off-diagonal blocks of size 1, 2, 4, ...
template <class T, int size = 1>
[[gnu::always_inline]] inline void transpose(std::array<Vector<T>, lanes<T>>& rows) {
  if constexpr (size < lanes<T>) {
    constexpr int width = lanes<T>;
    constexpr auto upper = [](int i) { return (i & size) != 0 ? width + i - size : i; };
    constexpr auto lower = [](int i) { return (i & size) != 0 ? width + i : i + size; };
    unrolled<width>([&](auto i) __attribute__((always_inline)) {
      if constexpr ((i & size) == 0) {
        const Vector<T> top = rows[i];
        rows[i] = shuffle<upper, T>(top, rows[i + size]);
        rows[i + size] = shuffle<lower, T>(top, rows[i + size]);
      }
    });
    transpose<T, 2 * size>(rows);
  }
}

}  // namespace orrery::cpu
