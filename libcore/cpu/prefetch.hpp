#pragma once

// A product leaves the memory bus idle, so it fetches what will be needed next, a few lines at a time.

#include <array>

#include <orrery/core/shape.hpp>

namespace orrery::cpu {

inline constexpr Index cache_line = 64;

// Runs of memory at equal distances, such as the rows of a panel.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const void* first, Index run_bytes, Index stride_bytes = 0, Index runs = 1)
      : run_(static_cast<const char*>(first)),
        run_bytes_(run_bytes + cache_line),
        stride_bytes_(stride_bytes),
        runs_(runs) {}

  void fetch(Index lines) {
    while (lines > 0 && runs_ > 0) {
      const Index end = std::min(run_bytes_, done_ + lines * cache_line);
      Index at = done_;
      for (; at < end; at += cache_line, --lines) __builtin_prefetch(run_ + at, 0, 2);
      done_ = at < run_bytes_ ? at : 0;
      if (at >= run_bytes_ && --runs_ > 0) run_ += stride_bytes_;
    }
  }

  bool is_done() const { return runs_ == 0; }
  Index lines() const { return runs_ * (run_bytes_ / cache_line + 1); }

 private:
  const char* run_ = nullptr;
  Index run_bytes_ = 0;
  Index stride_bytes_ = 0;
  Index runs_ = 0;
  Index done_ = 0;
};

// What other kernels will need, in order.
class Backlog {
 public:
  static constexpr std::size_t capacity = 12;

  void clear() { next_ = count_ = 0; }
  void add(const void* first, Index bytes) { ranges_[count_++] = {first, bytes}; }

  // Nothing once all is fetched.
  Lookahead* current() {
    while (next_ < count_ && ranges_[next_].is_done()) ++next_;
    return next_ < count_ ? &ranges_[next_] : nullptr;
  }

 private:
  std::array<Lookahead, capacity> ranges_;
  std::size_t next_ = 0;
  std::size_t count_ = 0;
};

}  // namespace orrery::cpu
