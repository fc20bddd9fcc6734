#pragma once

// Random numbers are functions of a key and a position (Philox4x32-10), so there is no hidden state: the same
// key gives the same numbers, eager or compiled, on any number of threads.

#include <string_view>

#include <orrery/core/ops/elementwise.hpp>

namespace orrery {

// Use each key for one draw, and `fold` it for each further purpose or item.
class Key {
 public:
  explicit Key(std::uint64_t seed = 0) : bits_(scalar(static_cast<std::int64_t>(seed))) {}

  // An independent key. `item` is an integer, or a tensor of one, such as the step count of a compiled
  // function.
  Key fold(const Tensor& item) const;
  Key fold(std::integral auto item) const { return fold(scalar(static_cast<std::int64_t>(item))); }
  Key fold(std::string_view purpose) const;

  const Tensor& bits() const { return bits_; }
  void fields(auto& visit) { visit("bits", bits_); }

 private:
  Tensor bits_;
};

namespace random {

// In [0, 1).
Tensor uniform(const Key& key, const Shape& shape, Dtype dtype = float64);
Tensor uniform(const Key& key, const Shape& shape, const Term& low, const Term& high, Dtype dtype = float64);
// Mean 0, deviation 1.
Tensor normal(const Key& key, const Shape& shape, Dtype dtype = float64);
// int64 in [low, high), a range of at most 2^32.
Tensor integers(const Key& key, const Shape& shape, Index low, Index high);
// Bools, true with this probability.
Tensor bernoulli(const Key& key, const Shape& shape, const Term& probability);
// The same, four times as quickly, with the probability rounded up to a multiple of 2^-16.
Tensor coarse_bernoulli(const Key& key, const Shape& shape, double probability);
// 0 to count - 1 in random order. It reads the key, so it cannot take a traced one.
Tensor permutation(const Key& key, Index count);

}  // namespace random
}  // namespace orrery
