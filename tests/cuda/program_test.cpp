// Moving tensors, replaying graphs, faults and memory.

#include <future>

#include <orrery/core/span.hpp>

#include "cuda/support.hpp"

using namespace orrery;
using namespace orrery::testing;

BOOST_FIXTURE_TEST_SUITE(programs, Gpu)

BOOST_AUTO_TEST_CASE(tensors_move_both_ways) {
  const Tensor x = random::uniform(Key(0), {5, 7});
  for (const Tensor& y :
       {x, transpose(x), x > 0.5, arange(4), scalar(2.0F), zeros({0, 3}), ones({1 << 20, 1 << 20})}) {
    const Tensor there = on_gpu(y);
    const Tensor back = to(there, Device::cpu);
    BOOST_TEST((there.device() == Device::cuda && back.device() == Device::cpu && back.shape() == y.shape()));
    if (y.size() < 100) BOOST_TEST(close(back, y));
  }
  const Tensor there = on_gpu(x);
  BOOST_TEST(to_string(there) == to_string(x) + " on cuda");
  CHECK_THROWS_WITH(as_span<double>(there), "to(x, Device::cpu)");
}

// More than the pinned memory holds, from a source that is gone before the copy is made.
BOOST_AUTO_TEST_CASE(a_large_upload_arrives_whole) {
  constexpr Index count = 9'000'001;
  const Tensor there = on_gpu(arange(count));
  BOOST_TEST(all(to(there, Device::cpu) == arange(count)).item<bool>());
}

BOOST_AUTO_TEST_CASE(derivatives_and_users_ops_cross_devices) {
  const Elementwise cube{"cube", [](const Tensor& x) { return x * x * x; },
                         [](const Tensor& x, const Tensor&) { return 3 * x * x; }};
  const Tensor x = tensor({1.0, 2.0, 3.0});
  const Tensor slope = grad([&](const Tensor& y) { return sum(cube(to(y, Device::cuda))); })(x);
  BOOST_TEST((slope.device() == Device::cpu));
  BOOST_TEST(close(slope, 3 * x * x));

  const Kernel reverse{"reverse", [](std::span<const HostArray> inputs, const HostArray& result) {
                         std::ranges::reverse_copy(inputs[0].elements<double>(),
                                                   result.elements<double>().begin());
                       }};
  const auto both = [&](const Tensors& y) { return Tensors{cube(reverse({y[0] + 1}, {3}, float64))}; };
  BOOST_TEST(compiled_agrees(both, {x}, 0));
}

BOOST_AUTO_TEST_CASE(a_compiled_function_runs_where_its_tensors_are) {
  const Tensor x = tensor({1.0, 2.0, 3.0});
  const Tensor there = on_gpu(x);
  const auto add = compile([](const Tensor& a, const Tensor& b) { return Tensors{a + b, b, ones({2})}; });
  BOOST_TEST((device_of(add(x, x)) == Device::cpu));
  BOOST_TEST(all_close(add(there, flip(x, 0)), {full({3}, 4), flip(x, 0), ones({2})}, 0));
  BOOST_TEST(all_close(add(x, slice(on_gpu(arange(0, 4) * 1.0), 0, 1)), {2 * x, x, ones({2})}, 0));
  const Tensor scaled = compile([&](const Tensor& a) { return a + there; })(x);
  BOOST_TEST((scaled.device() == Device::cuda));
  BOOST_TEST(close(scaled, 2 * x));
}

BOOST_AUTO_TEST_CASE(a_step_is_one_graph_with_no_waiting_and_no_allocation) {
  cuda::set_settings({.largest_fused_product = 0});
  const auto advance = [](Tensor& x, const Tensor& rate) {
    Tensor change = zeros_like(x);
    for (int i = 1; i <= 6; ++i) change += matmul(x + i, x) / (100 * i);
    x = tanh(x - rate * (change - mean(change)));
  };
  const auto step = compile(advance);
  Tensor expected = random::uniform(Key(0), {9, 9});
  Tensor x = on_gpu(expected);
  const auto take_steps = [&](int count) {
    for (int i = 0; i < count; ++i) {
      advance(expected, scalar(0.1 * i));
      step(x, scalar(0.1 * i));
    }
  };
  take_steps(6);
  const StandInMeters before = meters != nullptr ? *meters : StandInMeters{};
  take_steps(20);
  if (meters != nullptr) {
    BOOST_TEST(meters->replays - before.replays == 20);
    BOOST_TEST(meters->launches == before.launches);
    BOOST_TEST(meters->captures == before.captures);
    BOOST_TEST(meters->waits == before.waits);
    BOOST_TEST(meters->allocations == before.allocations);
  }
  // A result that is kept is never written over.
  const Tensor kept = x;
  const Tensor kept_expected = expected;
  take_steps(5);
  BOOST_TEST(all_close({kept, x}, {kept_expected, expected}, 1e-12));
}

BOOST_AUTO_TEST_CASE(calls_may_overlap) {
  const auto twice = compile([](const Tensor& x) { return x + x; });
  const auto work = [&](double start) {
    Tensor x = on_gpu(linspace(start, 5, 300));
    for (int i = 0; i < 30; ++i) x = twice(x);
    return close(x, linspace(start, 5, 300) * (1 << 30));
  };
  BOOST_TEST(work(0));
  auto other = std::async(std::launch::async, work, 1.0);
  BOOST_TEST(work(2));
  BOOST_TEST(other.get());
}

BOOST_AUTO_TEST_CASE(faults_throw_at_once_when_eager_and_at_the_next_read_when_compiled) {
  const Tensor x = on_gpu(tensor({1.0, -2.0, 3.0}));
  CHECK_THROWS_WITH(take(x, {1, -4}), "index -4 is out of range for an axis of size 3");
  BOOST_TEST(close(take(x, {1, -3}), tensor({-2.0, 1.0})));

  const auto checked =
      compile([](const Tensor& y) { return select(require_rows(y, y > 0, "it is negative"), 0, 0) * 2; });
  for (int call = 0; call < 3; ++call) {
    const Tensor result = checked(x);
    BOOST_CHECK_EXCEPTION(result.item(), RowError, [](const RowError& error) {
      return error.row() == 1 && error.cause() == "it is negative";
    });
  }
  BOOST_TEST(checked(on_gpu(tensor({1.0, 2.0, 3.0}))).item() == 2);
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_gives_the_size_and_leaves_the_gpu_usable) {
  const Tensor x = on_gpu(ones({1 << 19, 1 << 19}, float32));
  CHECK_THROWS_WITH(contiguous(x), "out of GPU memory: could not allocate 1099511627776 bytes");
  BOOST_TEST(close(contiguous(slice(slice(x, 0, 0, 2), 1, 0, 3)), 1));
  if (meters == nullptr) return;

  // Idle blocks of other sizes are given back first.
  const std::size_t capacity = std::exchange(meters->capacity, meters->bytes_in_use + (3 << 20));
  for (const Index count : {250'000, 280'000, 310'000})
    BOOST_TEST(close(on_gpu(arange(count)), arange(count)));
  meters->capacity = capacity;
}

BOOST_AUTO_TEST_CASE(a_users_cuda_kernel_runs_or_says_why_not) {
  const cuda::Kernel add{
      "void run(std::int64_t i, const float* a, const std::int64_t* b, double* sum) { sum[i] = a[i] + b[i]; "
      "}"};
  BOOST_TEST(close(add(300, {ones({300}, float32), arange(300)}, {300}, float64), arange(1, 301)));
  CHECK_THROWS_WITH(cuda::Kernel{"void run(std::int64_t, float* x) { *x = unknown; }"}(1, {}, {}, float32),
                    "unknown");
}

BOOST_AUTO_TEST_SUITE_END()
