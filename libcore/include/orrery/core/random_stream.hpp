#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include <orrery/core/philox.hpp>

namespace orrery {

// Random numbers one at a time, for code that cannot know how many it will need. Give each item of parallel
// work its own `fold`, and the results do not depend on the threads.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed = 0) : key_(seed) {}

  // An independent stream, whatever has been drawn from this one.
  RandomStream fold(std::uint64_t item) const { return RandomStream(philox(key_, item, 1)[0]); }

  // In (0, 1): neither end occurs.
  double uniform() {
    if (drawn_ % 2 == 0) bits_ = philox(key_, drawn_ / 2);
    return (static_cast<double>(bits_[drawn_++ % 2] >> 12) + 0.5) * 0x1p-52;
  }

  // From 0 to count - 1.
  std::int64_t index(std::int64_t count) {
    return static_cast<std::int64_t>(uniform() * static_cast<double>(count));
  }

  // Box and Muller's method, which makes them in pairs.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double angle = 2 * std::numbers::pi * uniform();
    spare_ = radius * std::sin(angle);
    return radius * std::cos(angle);
  }

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint64_t, 2> bits_{};
  bool has_spare_ = false;
  double spare_ = 0;
};

}  // namespace orrery
