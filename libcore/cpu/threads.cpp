#include <algorithm>
#include <optional>

#include <fmt/core.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <orrery/core/error.hpp>
#include <orrery/core/threads.hpp>

namespace orrery {

constexpr auto parallelism = tbb::global_control::max_allowed_parallelism;

void set_threads(int count) {
  if (count < 0)
    throw Error(fmt::format("set_threads: the count is {}; give 1 or more, or 0 for every core", count));
  static std::optional<tbb::global_control> limit;
  limit.reset();
  if (count > 0) limit.emplace(parallelism, count);
}

int threads() {
  return std::min(static_cast<int>(tbb::global_control::active_value(parallelism)),
                  tbb::this_task_arena::max_concurrency());
}

}  // namespace orrery
