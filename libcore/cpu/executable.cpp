#include "cpu/executable.hpp"

#include <chrono>
#include <utility>

#include <orrery/core/threads.hpp>

#include "cpu/flush_denormals.hpp"
#include "cpu/packed_panels.hpp"
#include "graph/rows.hpp"

namespace orrery::cpu {
namespace {

// From this cost on, in nanoseconds, a stage is cut finer than the threads, and idle threads take the spare
// tasks.
constexpr double least_balanced_cost = 400'000;

// Lends out this thread's scratch. A plan that runs inside a user's kernel finds none, and makes its own.
class ScratchLoan {
 public:
  explicit ScratchLoan(Index bytes) : storage_(std::move(kept())) {
    if (!storage_ || storage_->bytes() < bytes) storage_ = std::make_unique<Storage>(bytes);
  }
  ScratchLoan(const ScratchLoan&) = delete;
  ScratchLoan& operator=(const ScratchLoan&) = delete;
  ~ScratchLoan() { kept() = std::move(storage_); }

  std::byte* data() const { return storage_->data(); }

 private:
  static std::unique_ptr<Storage>& kept() {
    thread_local std::unique_ptr<Storage> storage;
    return storage;
  }

  std::unique_ptr<Storage> storage_;
};

PackedPanels& empty_panels() {
  thread_local PackedPanels panels;
  panels.clear();
  return panels;
}

bool may_use_threads(const Node& node) {
  if (node.is<Routine>()) return cost_of(node) / static_cast<double>(node.rows) > least_threaded_cost;
  if (node.is<ScatterAdd>()) return node.operands[1].layout.shape.elements(1) >= least_threaded_scatter;
  return node.is<Opaque>();
}

// Threads that wait for the next stage can help no kernel with threads of its own, and should not wait long.
bool ends_team(const Graph& graph, const Stage& stage) {
  const auto uses_threads = [&](const Step& step) { return may_use_threads(graph.nodes[step.nodes[0]]); };
  return std::ranges::any_of(stage.jobs, [&](const Job& job) {
    return (job.rows == 1 && job.cost > least_balanced_cost) || std::ranges::any_of(job.steps, uses_threads);
  });
}

std::vector<Place> places_in(const Plan& plan) {
  std::vector<Place> places;
  for (NodeId id = 0; id < plan.graph.size(); ++id) {
    const Node& node = plan.graph.nodes[id];
    const Home& home = plan.homes[id];
    Place& place = places.emplace_back(Place{.element_size = size_of(node.dtype)});
    if (home.space == Space::external) {
      place.slot = static_cast<int>(home.offset) + 1;
    } else if (home.space != Space::registers) {
      place.slot = home.space == Space::arena ? 0 : Place::scratch;
      place.offset = home.offset;
      place.row_size = home.space == Space::arena ? 0 : node.size() / node.rows;
    }
  }
  return places;
}

// A job that is worth cutting goes to all the threads, so that each meets the same rows in every stage and
// every replay, and finds them in its own cache.
Index count_parts(const Job& job, double stage_cost, int threads) {
  if (job.parts > 0) return job.parts;
  if (threads == 1 || stage_cost < least_threaded_cost) return 1;
  const auto fair = static_cast<Index>(job.cost / stage_cost * threads + 0.75);
  if (job.cost < least_threaded_cost * threads) return std::clamp<Index>(fair, 1, job.rows);
  const Index blocks = job.rows / job.block_rows;
  const Index spare = stage_cost < least_balanced_cost ? 1 : std::clamp<Index>(blocks / 2 / threads, 1, 8);
  return std::min(threads * spare, job.rows);
}

}  // namespace

Executable::Workspace::Workspace(const Plan& plan)
    : arena_(plan.arena_bytes), slots_(plan.externals.size() + 1) {
  slots_[0] = arena_.data();
}

Executable::Executable(Plan plan, bool flush_denormals)
    : plan_(std::move(plan)), flush_denormals_(flush_denormals) {
  const std::vector<Place> places = places_in(plan_);
  std::vector<const Node*> nodes;
  for (const Stage& stage : plan_.stages) {
    std::vector<BuiltJob>& jobs = jobs_.emplace_back();
    if (&stage == &plan_.stages.back() || ends_team(plan_.graph, stage)) team_ends_.push_back(jobs_.size());
    for (const Job& job : stage.jobs) {
      jobs.push_back({kernels_.size(), Streams(plan_.graph, job, places)});
      for (const Step& step : job.steps) {
        nodes.clear();
        for (const NodeId id : step.nodes) nodes.push_back(&plan_.graph.nodes[id]);
        kernels_.push_back(make_kernel({nodes, step.nodes, places}));
      }
    }
  }
}

void Executable::divide(const Stage& stage, int threads, std::vector<Workspace::Share>& shares) {
  double total = 0;
  for (const Job& job : stage.jobs) total += job.cost;
  if (total < least_threaded_cost) threads = 1;

  // A part goes to the thread whose rows they are, or if the parts do not divide evenly, to the least busy.
  std::vector<std::vector<Workspace::Task>> owned(threads);
  std::vector<double> loads(threads);
  for (int index = 0; index < std::ssize(stage.jobs); ++index) {
    const Job& job = stage.jobs[index];
    const Index parts = count_parts(job, total, threads);
    const double cost = job.cost / static_cast<double>(parts);
    for (Index part = 0; part < parts; ++part) {
      const Index owner =
          parts % threads == 0 ? part * threads / parts : std::ranges::min_element(loads) - loads.begin();
      loads[owner] += cost;
      owned[owner].push_back({index, part, job.rows * part / parts, job.rows * (part + 1) / parts, cost});
    }
  }

  const double share_cost =
      threads == 1 || total < least_balanced_cost ? 2 * total + 1 : total / (16 * threads);
  for (const std::vector<Workspace::Task>& tasks : owned) {
    double filled = share_cost;
    for (const Workspace::Task& task : tasks) {
      if (filled >= share_cost) {
        shares.emplace_back();
        filled = 0;
      }
      shares.back().push_back(task);
      filled += task.cost;
    }
  }
}

void Executable::divide_for(Workspace& workspace, int threads) const {
  if (std::exchange(workspace.threads_, threads) == threads) return;
  workspace.shares_.clear();
  workspace.starts_ = {0};
  for (const Stage& stage : plan_.stages) {
    divide(stage, threads, workspace.shares_);
    workspace.starts_.push_back(workspace.shares_.size());
  }
  workspace.team_ = Team(workspace.shares_.size());
}

template <class Call>
void Executable::run_share(const Workspace& workspace, std::size_t stage, std::size_t share,
                           Call call) const {
  const FlushDenormals flushing(flush_denormals_);
  const ScratchLoan scratch(plan_.scratch_bytes);
  for (const Workspace::Task& task : workspace.shares_[share]) {
    const Job& job = plan_.stages[stage].jobs[task.job];
    const auto& [first_kernel, streams] = jobs_[stage][task.job];
    PackedPanels* const packed = task.end - task.begin > job.block_rows ? &empty_panels() : nullptr;
    for (Index begin = task.begin; begin < task.end; begin += job.block_rows) {
      Block block{workspace.slots_.data(),
                  scratch.data(),
                  begin,
                  std::min(task.end, begin + job.block_rows),
                  task.part,
                  begin > task.begin};
      block.packed = packed;
      if (!streams.empty()) block.backlog = &streams.for_block(block, task.end);
      for (std::size_t step = 0; step < job.steps.size(); ++step) call(first_kernel + step, block);
    }
  }
}

void Executable::run(Workspace& workspace) const {
  const int thread_count = threads();
  divide_for(workspace, thread_count);
  const auto call = [&](std::size_t kernel, const Block& block) { kernels_[kernel](block); };
  for (std::size_t first = 0; const std::size_t end : team_ends_) {
    const auto starts = std::span(workspace.starts_).subspan(first, end - first + 1);
    const auto work = [&](std::size_t stage, std::size_t share) {
      run_share(workspace, first + stage, share, call);
    };
    if (starts.back() - starts.front() > end - first) {
      workspace.team_.run(starts, thread_count, std::ref(work));
    } else {
      for (std::size_t stage = 0; stage < end - first; ++stage) work(stage, starts[stage]);
    }
    first = end;
  }
}

std::vector<double> Executable::profile(Workspace& workspace) const {
  using Clock = std::chrono::steady_clock;
  divide_for(workspace, 1);
  std::vector<double> microseconds(kernels_.size());
  for (std::size_t stage = 0; stage < plan_.stages.size(); ++stage) {
    run_share(workspace, stage, stage, [&](std::size_t kernel, const Block& block) {
      const Clock::time_point start = Clock::now();
      kernels_[kernel](block);
      microseconds[kernel] += std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    });
  }
  return microseconds;
}

}  // namespace orrery::cpu
