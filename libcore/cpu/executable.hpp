#pragma once

#include <memory>

#include "cpu/block.hpp"
#include "cpu/streams.hpp"
#include "cpu/team.hpp"
#include "graph/plan.hpp"
#include "tensor/body.hpp"

namespace orrery::cpu {

// Below this cost, in nanoseconds, waking another thread loses more than it gains.
inline constexpr double least_threaded_cost = 6'000;

// A plan with its kernels built.
class Executable {
 public:
  // The memory of one replay, which the next can reuse. Replays that run at the same time need one each.
  class Workspace {
   public:
    explicit Workspace(const Plan& plan);

    // Every one of the plan's externals must be set before a replay. Most stay the same, and a needless write
    // would take them out of the other threads' caches.
    void set_external(std::size_t index, std::byte* buffer) {
      if (slots_[index + 1] != buffer) slots_[index + 1] = buffer;
    }

   private:
    friend Executable;

    struct Task {
      int job;
      Index part;
      Index begin;
      Index end;
      double cost;
    };
    // The tasks that one thread runs in a row.
    using Share = std::vector<Task>;

    Storage arena_;
    std::vector<std::byte*> slots_;
    int threads_ = 0;
    std::vector<Share> shares_;
    // Where each stage's shares start, and then where the last one's end.
    std::vector<std::size_t> starts_;
    Team team_;
  };

  // Results too small to be normal numbers become zero if `flush_denormals` is set. Optimisers make many of
  // them, and they are a hundred times slower.
  Executable(Plan plan, bool flush_denormals);

  const Plan& plan() const { return plan_; }
  void run(Workspace& workspace) const;
  // Runs on one thread, and returns the microseconds that each step took.
  std::vector<double> profile(Workspace& workspace) const;

 private:
  static void divide(const Stage& stage, int threads, std::vector<Workspace::Share>& shares);
  void divide_for(Workspace& workspace, int threads) const;
  template <class Call>
  void run_share(const Workspace& workspace, std::size_t stage, std::size_t share, Call call) const;

  Plan plan_;
  bool flush_denormals_;
  std::vector<BlockKernel> kernels_;
  struct BuiltJob {
    std::size_t first_kernel;
    Streams streams;
  };
  // By stage.
  std::vector<std::vector<BuiltJob>> jobs_;
  // One team of threads takes the stages up to each of these.
  std::vector<std::size_t> team_ends_;
};

}  // namespace orrery::cpu
