#pragma once

#include <array>
#include <cstdint>

namespace orrery {

// Philox4x32-10 (Salmon et al. 2011, "Parallel random numbers: as easy as 1, 2, 3"), in place.
//
// Each 32-bit word sits in the low half of a 64-bit lane, so that one product yields both halves of a round
// and `Lanes` may be a SIMD vector. The high halves are scratch. `multiply` takes the low half of each lane
// times a constant.
template <class Lanes, class Multiply>
constexpr void philox_rounds(std::array<Lanes, 4>& counter, std::uint64_t key, Multiply multiply) {
  auto low_key = static_cast<std::uint32_t>(key);
  auto high_key = static_cast<std::uint32_t>(key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const Lanes first = multiply(counter[0], 0xD2511F53U);
    const Lanes second = multiply(counter[2], 0xCD9E8D57U);
    counter = {(second >> 32) ^ counter[1] ^ std::uint64_t{low_key}, second,
               (first >> 32) ^ counter[3] ^ std::uint64_t{high_key}, first};
    low_key += 0x9E3779B9U;
    high_key += 0xBB67AE85U;
  }
}

// 128 random bits, which depend only on the key and on the counter (`item`, `purpose`).
constexpr std::array<std::uint64_t, 2> philox(std::uint64_t key, std::uint64_t item,
                                              std::uint64_t purpose = 0) {
  constexpr std::uint64_t low = 0xFFFFFFFF;
  std::array<std::uint64_t, 4> words{item, item >> 32, purpose, purpose >> 32};
  philox_rounds(words, key, [](std::uint64_t word, std::uint32_t factor) { return (word & low) * factor; });
  return {(words[0] & low) | words[1] << 32, (words[2] & low) | words[3] << 32};
}

// The top 53 of 64 random bits as a number in [0, 1).
constexpr double unit_interval(std::uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

}  // namespace orrery
