#include <atomic>
#include <cmath>
#include <cstdlib>
#include <thread>

#include <orrery/core.hpp>
#include <orrery/core/span.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

std::atomic<Index> allocations = 0;

struct Learner {
  Tensor weights;
  Tensor step;

  void fields(auto& visit) {
    visit("weights", weights);
    visit("step", step);
  }
};

void learn(Learner& learner, const Tensor& x) {
  const auto loss = [&](const Tensor& w) { return mean(square(relu(matmul(x, w) + 1))); };
  learner.weights -= astype(1 / (learner.step + 10), float32) * grad(loss)(learner.weights);
  learner.step += 1;
}

Learner new_learner() { return {random::normal(Key(0), {48, 48}, float32), scalar(0)}; }

}  // namespace

// Every tensor has a body, so this sees each one that is made.
#ifndef __SANITIZE_ADDRESS__
void* operator new(std::size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

BOOST_AUTO_TEST_CASE(a_replay_allocates_nothing) {
  const auto step = compile(learn);
  const Tensor x = random::normal(Key(1), {64, 48}, float32);
  Learner learner = new_learner();
  set_threads(1);
  const Index at_start = allocations;
  for (int i = 0; i < 3; ++i) step(learner, x);
  const Index when_warm = allocations;
  for (int i = 0; i < 10; ++i) step(learner, x);
  const Index at_end = allocations;
  set_threads(0);
  BOOST_TEST(when_warm > at_start);
  BOOST_TEST(at_end == when_warm);
}
#endif

BOOST_AUTO_TEST_CASE(memory_is_reused_only_when_nothing_else_refers_to_it) {
  const auto step = compile(learn);
  const Tensor x = random::normal(Key(1), {256, 48}, float32);
  Learner eager = new_learner();
  Learner compiled = new_learner();
  std::vector<std::pair<Tensor, Tensor>> kept;
  for (int i = 0; i < 8; ++i) {
    if (i % 4 == 1) kept.emplace_back(compiled.weights, eager.weights);
    if (i % 4 == 2) kept.emplace_back(select(compiled.weights, 1, 3), select(eager.weights, 1, 3));
    if (i % 3 == 0) kept.emplace_back(compiled.step, eager.step);
    const float* const before = as_span<float>(compiled.weights).data();
    step(compiled, x);
    learn(eager, x);
    BOOST_TEST((as_span<float>(compiled.weights).data() == before) == (i % 4 == 0 || i % 4 == 3));
  }
  kept.emplace_back(compiled.weights, eager.weights);
  for (const auto& [ours, expected] : kept) BOOST_TEST(close(ours, expected, {.absolute = 1e-5}));
}

BOOST_AUTO_TEST_CASE(arguments_may_be_swapped_shared_reshaped_or_read_late) {
  const auto shuffle = [](Tensor& a, Tensor& b, Tensor& c) {
    const Tensor old = a;
    a = transpose(a) + 1;
    std::swap(b, c);
    c = b * flip(c, 0);
    return std::pair(old, sum(old * a));
  };
  const auto compiled = compile(shuffle);
  const auto start = [] { return unstack(contiguous(random::normal(Key(0), {3, 70, 70}))); };
  Tensors ours = start();
  Tensors expected = start();
  for (int i = 0; i < 4; ++i) {
    BOOST_TEST(close(ravel(compiled(ours[0], ours[1], ours[2])),
                     ravel(shuffle(expected[0], expected[1], expected[2])), {1e-12}));
    BOOST_TEST(close(ravel(ours), ravel(expected)));
  }

  // One tensor as two arguments.
  Tensor x = linspace(0, 1, 5000);
  compile([](Tensor& a, const Tensor& b) { a = a + flip(b, 0); })(x, x);
  BOOST_TEST(close(x, 1, {.absolute = 1e-15}));
}

BOOST_AUTO_TEST_CASE(results_may_be_constants_inputs_views_or_nothing) {
  const Tensor captured = tensor({1, 2, 3});
  const auto odd =
      compile([&](const Tensor& x) { return std::tuple(captured, x, transpose(2 * x), zeros({0, 2}), 7); });
  const Tensor x = slice(reshape(arange(12), {4, 3}), 0, 2);
  const auto [constant, input, view, nothing, number] = odd(x);
  BOOST_TEST(close(constant, captured));
  BOOST_TEST(close(input, x));
  BOOST_TEST(close(view, transpose(2 * x)));
  BOOST_TEST(nothing.shape() == Shape({0, 2}));
  BOOST_TEST(number == 7);
}

BOOST_AUTO_TEST_CASE(a_change_that_a_replay_could_not_repeat_is_refused) {
  int count = 0;
  CHECK_THROWS_WITH(compile([](int& calls) { return scalar(++calls); })(count), "changed a number");
  Tensors list{scalar(1.0)};
  CHECK_THROWS_WITH(compile([](Tensors& all) { all.push_back(all[0]); })(list), "a container's length");
}

BOOST_AUTO_TEST_CASE(the_cache_is_bounded_and_keeps_what_is_in_use) {
  int traces = 0;
  const auto total = compile([&](const Tensor& x) {
    traces += x.size() == 1 ? 1 : 0;
    return sum(x);
  });
  for (Index size = 1; size < 40; ++size)
    BOOST_TEST((total(ones({size})) + total(ones({1}))).item() == size + 1);
  BOOST_TEST(total.plans() == 16);
  BOOST_TEST(traces == 1);
}

BOOST_AUTO_TEST_CASE(a_plan_shows_shared_dead_and_fused_work) {
  const auto layer = compile([](const Tensor& x, const Tensor& w) {
    tan(x);
    const Tensor hidden = relu(matmul(x, w) + 1);
    return sum(exp(hidden) * exp(hidden));
  });
  const std::string plan = layer.describe(ones({4096, 8}), ones({8, 8}));
  const auto count = [&](std::string_view text) {
    int found = 0;
    for (std::size_t at = plan.find(text); at != std::string::npos; at = plan.find(text, at + 1)) ++found;
    return found;
  };
  BOOST_TEST_CONTEXT(plan) {
    BOOST_TEST(count("tan") == 0);
    BOOST_TEST(count("exp") == 1);
    // The product with its epilogue, the chain, the partial sums and their join.
    BOOST_TEST(count(" us ") == 4);
    BOOST_TEST(count("4 kernels in 2 stages; 64 bytes of arena") == 1);
  }
}

BOOST_AUTO_TEST_CASE(weights_that_are_used_several_times_get_their_whole_gradient) {
  const auto gradient = grad([](const Tensors& w, const Tensor& x) {
    const auto net = [&](const Tensor& t) { return tanh(matmul(tanh(matmul(t, w[0])), w[1])); };
    // The mean puts the third use in a later stage than the others.
    const auto [y, slope] = jvp(net, x, cos(x));
    return sum(y * slope) + sum(net(x - mean(y, 0)));
  });
  for (const Shape& shape : {Shape{700, 24}, Shape{9, 190}}) {
    const Tensors w = unstack(random::normal(Key(0), {2, shape[1], shape[1]}) / 10);
    const Tensor x = random::normal(Key(1), shape);
    BOOST_TEST(close(ravel(compile(gradient)(w, x)), ravel(gradient(w, x)), {.absolute = 1e-11}));
  }
}

BOOST_AUTO_TEST_CASE(compiled_functions_nest_and_are_differentiable) {
  const auto inner = compile(sin);
  const auto outer = compile([&](const Tensor& x) { return inner(inner(x)); });
  BOOST_TEST(close(outer(scalar(0.5)), std::sin(std::sin(0.5)), {.relative = 1e-15}));
  BOOST_TEST(check_derivatives(outer, tensor({0.5, 1.0})));
}

BOOST_AUTO_TEST_CASE(one_compiled_function_serves_several_threads_at_once) {
  const auto step = compile(learn);
  const Tensor x = random::normal(Key(1), {256, 48}, float32);
  std::vector<Learner> learners(4, new_learner());
  const auto train = [&](Learner& learner) {
    for (int i = 0; i < 50; ++i) step(learner, x);
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t i = 1; i < learners.size(); ++i) workers.emplace_back(train, std::ref(learners[i]));
  }
  train(learners[0]);
  for (const Learner& learner : learners) BOOST_TEST(close(learner.weights, learners[0].weights));
}

BOOST_AUTO_TEST_CASE(a_fault_inside_a_plan_reaches_the_caller_and_leaves_it_usable) {
  const auto pick = compile([](const Tensor& x, const Tensor& rows) { return exp(take(x, rows)); });
  const Tensor x = zeros({10, 64});
  CHECK_THROWS_WITH(pick(x, arange(5000) / 400 > 99), "the indices are bool");
  CHECK_THROWS_WITH(pick(x, astype(arange(5000) / 480, int64)),
                    "index 10 is out of range for an axis of size 10");
  BOOST_TEST(close(pick(x, mod(arange(5000), 10)), 1));
}

BOOST_AUTO_TEST_CASE(flushing_denormals_stays_inside_the_plan) {
  const auto shrink = [](const Tensor& x) { return x * 1e-10; };
  BOOST_TEST(compile(shrink)(scalar(1e-30F)).item() < 2e-40);
  BOOST_TEST(close(shrink(scalar(1e-30F)), 1e-40, {.relative = 1e-4}));
}

BOOST_AUTO_TEST_CASE(taking_a_tensor_apart_costs_no_copies) {
  const auto total = [](const Tensor& x) {
    Tensors columns = unstack(x, 1);
    for (double factor = 1; Tensor & column : columns) column = sin(column * factor++);
    Tensor result = zeros({});
    for (const Tensor& column : unstack(stack(columns, 1), 1)) result += column;
    return sum(result);
  };
  const Tensor x = random::normal(Key(0), {301, 23});
  const auto gradient = compile(grad(total));
  BOOST_TEST(close(gradient(x), (arange(23) + 1) * cos(x * (arange(23) + 1)), {.absolute = 1e-13}));
  const std::string plan = gradient.describe(x);
  BOOST_TEST(plan.find("concatenate") == plan.rfind("concatenate"), plan);
}

BOOST_AUTO_TEST_CASE(a_weight_used_several_times_gets_one_product_for_its_gradient) {
  const Tensor x = random::normal(Key(0), {3, 5, 200});
  const Tensor g = random::normal(Key(1), {3, 5, 200});
  const auto total = [](const Tensor& weight, const Tensor& rows, const Tensor& cotangents) {
    Tensor result = zeros({});
    for (const Index i : {0, 1, 2})
      result += sum(matmul(select(rows, 0, i), weight) * select(cotangents, 0, i));
    return result;
  };
  const auto gradient = compile(grad(total));
  const Tensor weight = random::normal(Key(2), {200, 200});
  BOOST_TEST(close(gradient(weight, x, g), matmul(transpose(reshape(x, {15, 200})), reshape(g, {15, 200})),
                   {.absolute = 1e-13}));
  const std::string plan = gradient.describe(weight, x, g);
  BOOST_TEST(plan.find("matmul") == plan.rfind("matmul"), plan);
}

BOOST_AUTO_TEST_CASE(sums_that_the_compiler_rewrites_may_have_any_shape) {
  const Tensor x = random::normal(Key(0), {300, 200});
  for (const Shape& shape : {Shape{60'000}, Shape{200, 300}, Shape{8, 7500}}) {
    const auto sums = [&](const Tensor& a) {
      const auto padded = [&](Index first, Index end) {
        return reshape(pad(slice(a, 1, first, end), 1, first, 200 - end), shape);
      };
      const auto product = [&](Index first) {
        return reshape(matmul(slice(a, 1, first, first + 3), slice(a, 0, first, first + 3)), shape);
      };
      return std::pair(sin(padded(0, 70) + padded(70, 200)), sin(product(0) + product(3)));
    };
    BOOST_TEST(close(ravel(compile(sums)(x)), ravel(sums(x)), {.absolute = 1e-13}));
  }
}

// Its threads wait for each other between stages, and must not wait for one that has failed.
BOOST_AUTO_TEST_CASE(an_error_in_any_share_of_a_stage_ends_the_plan) {
  const auto centred = compile([](const Tensor& x, const Tensor& index) {
    const Tensor y = sin(take(x - mean(sin(x)), index));
    return sin(y - mean(y));
  });
  constexpr Index size = 40'000;
  const Tensor x = random::normal(Key(0), {size});
  const Tensor right = centred(x, arange(size));
  for (const Index at : {Index{0}, size - 1}) {
    CHECK_THROWS_WITH(centred(x, where(arange(size) == at, size, arange(size))), "out of range");
    BOOST_TEST(close(centred(x, arange(size)), right));
  }
}
