#include <exception>

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <orrery/core/in_order.hpp>
#include <orrery/core/threads.hpp>

namespace orrery {

void for_each_in_order(Index count, const std::function<std::function<void()>(Index)>& prepare) {
  if (count == 1) return prepare(0)();  // Without starting any threads.
  using Finish = std::function<void()>;
  Index next = 0;
  const auto hand_out = [&](tbb::flow_control& control) {
    if (next >= count) control.stop();
    return next++;
  };
  const auto work = [&](Index item) -> Finish {
    try {
      // Isolated, so that a thread waiting inside one item does not start on another.
      return tbb::this_task_arena::isolate([&] { return prepare(item); });
    } catch (...) {
      return [error = std::current_exception()] { std::rethrow_exception(error); };
    }
  };
  using tbb::filter_mode;
  tbb::parallel_pipeline(2 * static_cast<std::size_t>(threads()),
                         tbb::make_filter<void, Index>(filter_mode::serial_in_order, hand_out) &
                             tbb::make_filter<Index, Finish>(filter_mode::parallel, work) &
                             tbb::make_filter<Finish, void>(filter_mode::serial_in_order,
                                                            [](const Finish& finish) { finish(); }));
}

}  // namespace orrery
