#pragma once

// What generated kernels call, beyond the functors, to find one element.

namespace orrery::cuda {

using Index = std::int64_t;
using Word = std::uint64_t;

// The number whose bytes are the low bytes of `bits`.
template <class T>
T from_bits(Word bits) {
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// A real that an integer cannot hold, or a NaN, becomes the lowest integer, as on the CPU.
template <class To, class From>
To convert(From x) {
  if constexpr (math::is_real<From> && !math::is_real<To> && sizeof(To) > 1) {
    constexpr From limit = From(Word{1} << (8 * sizeof(To) - 1));
    return To(math::abs(x) < limit ? x : -limit);
  } else {
    return To(x);
  }
}

// Element `index` of a key's stream: the top bits of its share, as many as a T holds exactly.
template <class T, int bits>
T uniform(Word key, Word index) {
  constexpr int digits = sizeof(T) == 4 ? 24 : 53;
  constexpr int kept = digits < bits ? digits : bits;
  const auto words = philox(key, index / (128 / bits));
  const int first_bit = int(index % (128 / bits)) * bits;
  const Word share = (first_bit < 64 ? words[0] : words[1]) << (64 - bits - first_bit % 64);
  return T(Index(share >> (64 - kept))) * (T(1) / T(Word{1} << kept));
}

// Keeps the first fault for the host to find. A cause of 1 is an index out of range.
inline void record_fault(Word* record, Word cause, Index value, Index limit) {
  if (atomicCAS(record, Word{0}, cause) != 0) return;
  record[1] = Word(value);
  record[2] = Word(limit);
}

// A bad index becomes 0, so that nothing is read out of bounds.
inline Index checked_index(Index index, Index length, Word* fault) {
  if (index >= -length && index < length) return index < 0 ? index + length : index;
  record_fault(fault, 1, index, length);
  return 0;
}

// How many of the sorted `edge(0)`, `edge(1)`, ... go before `value`. NaN sorts last.
template <bool right, class I, class T, class Edge>
Index search(I length, T value, Edge edge) {
  const auto before = [](T a, T b) { return a < b || (b != b && a == a); };
  I low = 0;
  for (I high = length; low < high;) {
    const I middle = low + (high - low) / 2;
    const T found = edge(middle);
    if (right ? !before(value, found) : before(found, value)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return Index(low);
}

}  // namespace orrery::cuda
