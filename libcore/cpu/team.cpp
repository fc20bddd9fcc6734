#include "cpu/team.hpp"

#include <thread>

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace orrery::cpu {
namespace {

struct alignas(64) Progress {
  // Shares before this one have finished, or as many of them as matter to the next stage.
  std::atomic<std::size_t> finished;
  std::atomic<bool> has_failed = false;

  // Every share that this waits for is running, so the wait is short unless the machine is overloaded.
  bool wait_for(std::size_t count) const {
    for (int spins = 0; finished.load(std::memory_order_acquire) < count; ++spins) {
      if (has_failed.load(std::memory_order_relaxed)) return false;
      if (spins > 1000) std::this_thread::yield();
#ifdef __SSE2__
      _mm_pause();
#endif
    }
    return true;
  }
};

}  // namespace

void Team::run(std::span<const std::size_t> starts, std::size_t members, const Work& work) {
  const std::uint64_t run = ++runs_;
  Progress progress{starts.front()};
  const auto try_share = [&](std::size_t stage, std::size_t share) {
    std::atomic<std::uint64_t>& claim = claims_[share].run;
    if (claim.load(std::memory_order_relaxed) == run || claim.exchange(run, std::memory_order_relaxed) == run)
      return;
    try {
      work(stage, share);
    } catch (...) {
      progress.has_failed = true;
      throw;
    }
    progress.finished.fetch_add(1, std::memory_order_release);
  };
  const auto serve = [&](std::size_t member) {
    for (std::size_t stage = 0; stage + 1 < starts.size(); ++stage) {
      const std::size_t first = starts[stage];
      const std::size_t count = starts[stage + 1] - first;
      // A lone share stays with the caller, which is the first member and is sure to come.
      if (count == 1 && member > 0) continue;
      if (!progress.wait_for(first)) return;
      const std::size_t own = (member * count + members - 1) / members;
      const std::size_t end = ((member + 1) * count + members - 1) / members;
      for (std::size_t i = own; i < end; ++i) try_share(stage, first + i);
      // The others' from their ends, which they would reach last.
      for (std::size_t i = 1; i <= count - (end - own); ++i)
        try_share(stage, first + (own + count - i) % count);
    }
  };
  // A share that waits for threads of its own must not become a member meanwhile, or it would wait for
  // itself.
  tbb::parallel_for(
      std::size_t{0}, members,
      [&](std::size_t member) { tbb::this_task_arena::isolate([&] { serve(member); }); },
      tbb::static_partitioner());
}

}  // namespace orrery::cpu
