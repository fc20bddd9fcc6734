#include <limits>

#include <orrery/core/philox.hpp>

#include "cpu/block.hpp"
#include "cpu/simd.hpp"

namespace orrery::cpu {
namespace {

// A compiler vector rather than an xsimd one, whose 64-bit shifts and products are slow in version 8.
using Words = std::uint64_t __attribute__((vector_size(sizeof(Vector<double>))));
constexpr Index word_lanes = lanes<double>;

Words multiply_low_halves(Words words, std::uint32_t factor) {
#if defined(__AVX512F__)
  return Words(_mm512_maskz_mul_epu32(0xFF, __m512i(words), _mm512_set1_epi64(factor)));
#elif defined(__AVX2__)
  return Words(_mm256_mul_epu32(__m256i(words), _mm256_set1_epi64x(factor)));
#else
  return (words & 0xFFFFFFFF) * std::uint64_t{factor};
#endif
}

// Each round waits for the one before, so several vectors go through them side by side.
constexpr int side_by_side = sizeof(Words) == 64 ? 4 : 2;

struct Bundle {
  std::array<Words, side_by_side> parts{};

  static Bundle of(auto part) {
    Bundle bundle;
    unrolled<side_by_side>([&](auto i) { bundle.parts[i] = part(i); });
    return bundle;
  }
  Bundle operator>>(int bits) const {
    return of([&](int i) { return parts[i] >> bits; });
  }
  Bundle operator^(const Bundle& other) const {
    return of([&](int i) { return parts[i] ^ other.parts[i]; });
  }
  Bundle operator^(std::uint64_t word) const {
    return of([&](int i) { return parts[i] ^ word; });
  }
};

// Writes `philox(key, first)`, `philox(key, first + 1)`, ... for one bundle of counters.
template <int... lane>
[[gnu::flatten]] void write_stream(std::byte* stream, std::uint64_t key, std::uint64_t first,
                                   std::integer_sequence<int, lane...> /*lanes*/) {
  const Bundle items = Bundle::of([&](int i) { return Words{lane...} + (first + i * word_lanes); });
  std::array<Bundle, 4> words{items, items >> 32};
  philox_rounds(words, key, [](const Bundle& x, std::uint32_t factor) {
    return Bundle::of([&](int i) { return multiply_low_halves(x.parts[i], factor); });
  });
  unrolled<side_by_side>([&](auto i) {
    const Words low = (words[0].parts[i] & 0xFFFFFFFF) | words[1].parts[i] << 32;
    const Words high = (words[2].parts[i] & 0xFFFFFFFF) | words[3].parts[i] << 32;
    const std::array<Words, 2> interleaved{
        __builtin_shufflevector(low, high, (lane / 2 + lane % 2 * word_lanes)...),
        __builtin_shufflevector(low, high, (word_lanes / 2 + lane / 2 + lane % 2 * word_lanes)...)};
    std::memcpy(stream + i * sizeof interleaved, interleaved.data(), sizeof interleaved);
  });
}

// Elements [first, first + count) of a key's stream. Each is the top bits of one `Bits`, as many as a T holds
// exactly.
template <class T, class Bits>
[[gnu::flatten]] void draw(T* result, std::uint64_t key, Index first, Index count) {
  constexpr Index per_counter = 16 / sizeof(Bits);
  constexpr Index per_bundle = per_counter * word_lanes * side_by_side;
  constexpr int kept = std::min(std::numeric_limits<T>::digits, std::numeric_limits<Bits>::digits);
  constexpr T scale = T{1} / static_cast<T>(std::uint64_t{1} << kept);
  using Signed = std::conditional_t<(kept < 32), std::int32_t, std::int64_t>;
  alignas(64) std::array<Bits, 4 * per_bundle> bits;
  while (count > 0) {
    const Index skipped = first % per_counter;
    const Index length = std::min(count, std::ssize(bits) - skipped);
    for (Index i = 0; i < skipped + length; i += per_bundle) {
      write_stream(reinterpret_cast<std::byte*>(&bits[i]), key, (first + i) / per_counter,
                   std::make_integer_sequence<int, word_lanes>{});
    }
    for (Index i = 0; i < length; ++i) {
      result[i] = static_cast<T>(static_cast<Signed>(bits[skipped + i] >> (8 * sizeof(Bits) - kept))) * scale;
    }
    result += length;
    first += length;
    count -= length;
  }
}

}  // namespace

BlockKernel uniform_kernel(const KernelSpec& spec) {
  const Node& node = spec.node();
  const int bits = std::get<Uniform>(node.primitive).bits;
  const Index skipped = std::get<Uniform>(node.primitive).skipped;
  return dispatch_real(node.dtype, [&]<class T>(T) -> BlockKernel {
    const auto method = bits == 16   ? draw<T, std::uint16_t>
                        : bits == 32 ? draw<T, std::uint32_t>
                                     : draw<T, std::uint64_t>;
    return [method, skipped, key = spec.place(0), key_offset = spec.layout(0).offset, result = spec.result(),
            per_row = node.size() / node.rows](const Block& block) {
      const Index first = block.first(per_row);
      method(block.at<T>(result, first), *block.at<std::int64_t>(key, key_offset), skipped + first,
             block.count(per_row));
    };
  });
}

}  // namespace orrery::cpu
