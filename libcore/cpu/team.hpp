#pragma once

// Threads that stay together through many stages. To start them afresh for each would take some microseconds.

#include <atomic>
#include <functional>
#include <span>
#include <vector>

namespace orrery::cpu {

// The shares of all stages are numbered in order. None starts until every earlier stage's have finished.
class Team {
 public:
  using Work = std::function<void(std::size_t stage, std::size_t share)>;

  explicit Team(std::size_t shares = 0) : claims_(shares) {}

  // Stage s has the shares [starts[s], starts[s + 1]). Each is meant for the same thread in every run, which
  // finds its data in its own cache. The others take it if that thread is late, or never comes.
  void run(std::span<const std::size_t> starts, std::size_t members, const Work& work);

 private:
  struct alignas(64) Claim {
    // The latest run in which the share was taken.
    std::atomic<std::uint64_t> run = 0;
  };

  std::vector<Claim> claims_;
  std::uint64_t runs_ = 0;
};

}  // namespace orrery::cpu
