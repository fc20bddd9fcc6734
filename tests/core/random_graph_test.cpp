// Random graphs give the same results compiled as eagerly, and exactly the same on one thread as on several.
// ORRERY_GRAPHS sets how many to try, and ORRERY_FIRST_GRAPH the first seed.

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <orrery/core.hpp>

#include "check.hpp"
#include "core/random_program.hpp"

using namespace orrery;
using namespace orrery::testing;

namespace {

// More threads than cores, so that small machines try other divisions too.
template <class Function>
auto on_threads(int count, Function function) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, count);
  return tbb::task_arena(count).execute(function);
}

}  // namespace

BOOST_AUTO_TEST_CASE(random_graphs_agree_eager_compiled_and_threaded) {
  const std::uint64_t first = setting("ORRERY_FIRST_GRAPH", 0);
  for (std::uint64_t seed = first; seed < first + setting("ORRERY_GRAPHS", 1500); ++seed) {
    RandomProgram drawn = seed % 16 < 14 ? RandomProgram(seed) : RandomProgram::with_wide_layers(seed);
    const Tensors inputs = drawn.inputs();
    const auto step = [&](Tensors& state) { return drawn.step(state); };
    const auto outcome = [&](const auto& function) {
      // Fresh copies, which a compiled step may overwrite.
      Tensors state = map_tensors(inputs, [](const Tensor& x) { return x + 0; });
      Tensors results = function(state);
      results.insert(results.end(), state.begin(), state.end());
      return results;
    };
    const auto compiled = compile(step);
    const Tensors eager = on_threads(1, [&] { return outcome(step); });
    const Tensors serial = on_threads(1, [&] { return outcome(compiled); });
    const int threads = seed % 3 == 0 ? 3 : 2;
    const Tensors threaded = on_threads(threads, [&] { return outcome(compiled); });
    const Tensors eager_threaded = on_threads(threads, [&] { return outcome(step); });

    for (std::size_t i = 0; i < eager.size(); ++i) {
      BOOST_TEST_CONTEXT("seed " << seed << ", result " << i) {
        BOOST_TEST_REQUIRE(all(isfinite(eager[i])).item<bool>());
        BOOST_TEST_REQUIRE(drawn.agrees(inputs, i, serial[i], eager[i]));
        BOOST_TEST_REQUIRE(close(threaded[i], serial[i]));
        BOOST_TEST_REQUIRE(close(eager_threaded[i], eager[i]));
      }
    }
  }
}
