// Places where autodiff libraries go wrong. Each is tried in forward and reverse mode, eagerly and compiled.

#include <cmath>
#include <sstream>

#include <orrery/core.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

using Function = std::function<Tensor(const Tensor&)>;
using Mode = Function (*)(const Function&);

constexpr double inf = HUGE_VAL;

// The gradient of a scalar function, one element at a time.
Function forward(const Function& f) {
  return [=](const Tensor& x) {
    Tensors slopes;
    for (const Tensor& unit : unstack(eye(x.size())))
      slopes.push_back(jvp(f, x, reshape(unit, x.shape())).second);
    return reshape(stack(slopes), x.shape());
  };
}

Function reverse(const Function& f) { return grad(f); }

const std::vector<Mode> modes{forward, reverse};

void check_value(const Function& f, const Tensor& x, const Tensor& expected, double relative = 1e-13) {
  BOOST_TEST(close(f(x), expected, {.relative = relative}));
  BOOST_TEST(close(compile(f)(x), expected, {.relative = relative}));
}

void check_gradient(const Function& f, const Tensor& x, const Tensor& expected, double relative = 1e-13) {
  for (const Mode mode : modes) check_value(mode(f), x, expected, relative);
}

// The value and then each derivative of a function of one number, in every sequence of modes.
void check_series(const Function& f, double x, const std::vector<double>& expected, double relative = 1e-13) {
  BOOST_TEST_CONTEXT("at " << x << ", with " << expected.size() - 1 << " derivatives to go") {
    check_value(f, scalar(x), scalar(expected[0]), relative);
  }
  if (expected.size() == 1) return;
  for (const Mode mode : modes) check_series(mode(f), x, {expected.begin() + 1, expected.end()}, relative);
}

}  // namespace

BOOST_AUTO_TEST_CASE(softplus_tails) {
  constexpr double tiny = 4.248354255291589e-18;
  check_series(softplus, 0, {std::log(2), 0.5, 0.25, 0, -0.125});
  check_series(softplus, 40, {40, 1, tiny});
  check_series(softplus, -40, {tiny, tiny, tiny});
  check_series(softplus, 800, {800, 1, 0});
  check_value(softplus, scalar(100.0F), scalar(100.0F));
  check_gradient(softplus, scalar(100.0F), scalar(1.0F));
  check_series([](const Tensor& x) { return tanh(x); }, 20, {1, 4 * tiny, -8 * tiny});
}

BOOST_AUTO_TEST_CASE(a_nan_in_the_branch_not_taken) {
  check_series([](const Tensor& x) { return where(x > 0, sqrt(where(x > 0, x, 1)), x * x); }, -1, {1, -2, 2});

  const Function unguarded = [](const Tensor& x) { return where(x > 0, sqrt(x), x * x); };
  check_value(reverse(unguarded), scalar(-1.0), scalar(NAN));
  check_gradient([](const Tensor& x) { return cos(sqrt(x)); }, scalar(0.0), scalar(NAN));

  const FiniteCheck checking;
  CHECK_THROWS_WITH(compile(reverse(unguarded))(scalar(-1.0)), "sqrt: the value is NaN");
}

BOOST_AUTO_TEST_CASE(powers_at_zero) {
  // A plain exponent and a tensor take different routes.
  using Power = Tensor (*)(const Tensor&, double);
  for (const Power power : std::vector<Power>{[](const Tensor& x, double b) { return pow(x, b); },
                                              [](const Tensor& x, double b) { return pow(x, scalar(b)); }}) {
    check_series([=](const Tensor& x) { return power(x, 2); }, 0, {0, 0, 2, 0, 0});
    check_series([=](const Tensor& x) { return exp(-power(x, 2)); }, 0, {1, 0, -2, 0, 12});
    check_series([=](const Tensor& x) { return power(x, 0); }, 0, {1, 0});
    check_series([=](const Tensor& x) { return power(x, 0.5); }, 0, {0, inf});
    check_series([=](const Tensor& x) { return power(x, 3); }, -2, {-8, 12});
  }
  check_series([](const Tensor& b) { return pow(0, b); }, 2, {0, 0});
}

BOOST_AUTO_TEST_CASE(norm_at_zero) {
  const Function length = [](const Tensor& x) { return norm(x); };
  check_gradient(length, zeros({2}), zeros({2}));
  check_value(hessian([](const Tensor& x) { return squared_norm(x); }), zeros({2}), 2 * eye(2));
  check_value(length, tensor({3e30F, 4e30F}), scalar(5e30), 2e-7);
  check_gradient(length, tensor({3e30F, 4e30F}), tensor({0.6, 0.8}), 3e-7);
}

BOOST_AUTO_TEST_CASE(log_domain_extremes) {
  const Function together = [](const Tensor& x) { return logsumexp(x); };
  check_value(together, tensor({1000.0, 1000.0}), scalar(1000.6931471805599));
  check_gradient(together, tensor({1000.0, 1000.0}), tensor({0.5, 0.5}));
  check_value(together, tensor({-inf, 1.0}), scalar(1.0));
  check_gradient(together, tensor({-inf, 1.0}), tensor({0.0, 1.0}));
  check_value(together, tensor({-inf, -inf}), scalar(-inf));
  check_gradient(together, tensor({-inf, -inf}), zeros({2}));
  check_series([](const Tensor& logit) { return softplus(-logit); }, -800, {800, -1});
}

BOOST_AUTO_TEST_CASE(long_float32_sums) {
  const Function total = [](const Tensor& x) { return sum(x); };
  check_value(total, contiguous(ones({100'000'000}, float32)), scalar(1e8), 0);
  check_value([](const Tensor& x) { return mean(x, 0); }, contiguous(ones({20'000'000, 2}, float32)),
              ones({2}), 0);
  check_value([](const Tensor& x) { return var(x); }, 1e6 + tensor({-1.0F, 0.0F, 1.0F}), scalar(2.0 / 3),
              1e-7);

  const Tensor noise = random::uniform(Key(0), {3'000'001}, float32);
  set_threads(1);
  const Tensor serial = sum(noise);
  set_threads(0);
  check_value(total, noise, serial, 0);
  BOOST_TEST(close(serial, sum(astype(noise, float64)), {.relative = 2e-7}));
}

BOOST_AUTO_TEST_CASE(nested_derivatives) {
  for (const Mode outer : modes) {
    for (const Mode inner : modes) {
      const Tensor one = scalar(1.0);
      check_value(
          outer([=](const Tensor& x) { return x * inner([&](const Tensor& y) { return x + y; })(one); }), one,
          one);
      check_value(
          outer([=](const Tensor& x) { return x * inner([&](const Tensor& y) { return x * y; })(one); }),
          scalar(4.0), scalar(8.0));
      check_value(
          outer([=](const Tensor& x) { return inner([&](const Tensor& y) { return x * y * y; })(x); }),
          scalar(3.0), scalar(12.0));
    }
  }
}

BOOST_AUTO_TEST_CASE(indices_ties_and_zeros) {
  const Tensor x = tensor({1.0, 2.0, 3.0});
  const Function picked = [](const Tensor& t) { return sum(square(take(t, {0, 0, 2}))); };
  check_gradient(picked, x, tensor({4.0, 0.0, 6.0}));
  check_value(hessian(picked), x, eye(3) * tensor({4.0, 0.0, 2.0}));
  const Function at_largest = [](const Tensor& t) { return pow(take(t, argmax(t)), 3); };
  check_value(hessian(at_largest), x, eye(3) * tensor({0.0, 0.0, 18.0}));

  check_series([](const Tensor& t) { return maximum(t, t); }, 2, {2, 1});
  check_series(relu, 0, {0, 0});
  check_series([](const Tensor& t) { return abs(t); }, 0, {0, 0});
  check_gradient([](const Tensor& t) { return prod(t); }, tensor({2.0, 0.0, 3.0}), tensor({0.0, 6.0, 0.0}));
  check_gradient([](const Tensor&) { return scalar(1.0); }, ones({2, 3}), zeros({2, 3}));
}

BOOST_AUTO_TEST_CASE(training_through_a_hessian) {
  const Function acceleration = [](const Tensor& m) {
    const auto lagrangian = [&](const Tensor& q, const Tensor& v) {
      return m * (1 + q * q) * v * v / 2 + cos(q);
    };
    const Tensor q = scalar(0.3);
    const Tensor v = scalar(0.7);
    const auto momentum = grad<1>(lagrangian);
    return (grad<0>(lagrangian)(q, v) - grad<0>(momentum)(q, v) * v) / grad<1>(momentum)(q, v);
  };
  check_series(acceleration, 2, {-0.270422113147, 0.0677798639132}, 2e-12);

  const Tensor weights = random::normal(Key(0), {2, 5});
  const auto kinked = [&](const Tensor& v) { return sum(relu(matmul(v, weights)), 1); };
  check_value(row_hessian(kinked), random::normal(Key(1), {3, 2}), zeros({3, 2, 2}));
}

BOOST_AUTO_TEST_CASE(rows_that_interact) {
  const Tensor weights = random::normal(Key(0), {3, 4});
  const Function energy = [&](const Tensor& x) {
    return logsumexp(tanh(matmul(x, weights)), -1) * norm(x, -1);
  };
  const Tensor x = random::normal(Key(1), {5, 3});
  Tensors alone;
  for (const Tensor& row : unstack(x)) alone.push_back(hessian(energy)(row));
  check_value(row_hessian(energy), x, stack(alone), 1e-11);

  const Function centred = [](const Tensor& t) { return t - mean(t); };
  const Tensor four = tensor({1.0, 2.0, 4.0, 8.0});
  check_gradient([&](const Tensor& t) { return sum(centred(t)); }, four, zeros({4}));
  check_value([&](const Tensor& t) { return diagonal(jacobian(centred)(t)); }, four, full({4}, 0.75));
  CHECK_THROWS_WITH(row_grad(centred)(four), "rows of the batch interact");
  CHECK_THROWS_WITH(compile(row_grad(centred))(four), "rows of the batch interact");
}

BOOST_AUTO_TEST_CASE(state_under_compile) {
  const auto descend = compile([](Tensor& w, Tensor& step) {
    step += 1;
    w -= 0.1 * step * grad([](const Tensor& x) { return x * x / 2; })(w);
  });
  // A plain number is not frozen either: each value gets its own plan.
  const auto descend_at = compile([](Tensor& w, double rate) { w -= rate * w; });
  Tensor w = scalar(1.0);
  Tensor twin = w;
  Tensor step = scalar(0);
  for (const double expected : {0.9, 0.72, 0.504}) {
    descend(w, step);
    descend_at(twin, 0.1 * step.item());
    BOOST_TEST(close(stack({w, twin}), expected, {.relative = 1e-15}));
  }
  BOOST_TEST(descend.plans() == 1);

  const auto observe =
      compile([](Tensor& running, const Tensor& batch) { running += 0.1 * (mean(batch) - running); });
  Tensor running = scalar(0.0);
  for (const double expected : {0.1, 0.19}) {
    observe(running, ones({4}));
    BOOST_TEST(close(running, expected, {.relative = 1e-15}));
  }
}

BOOST_AUTO_TEST_CASE(shapes_and_kept_results) {
  const auto average = compile([](const Tensor& batch) { return mean(batch); });
  const Tensor rows = astype(arange(250), float64);
  Tensors kept;
  for (Index start = 0; start < 250; start += 120)
    kept.push_back(average(slice(rows, 0, start, start + 120)));
  BOOST_TEST(average.plans() == 2);
  BOOST_TEST(close(stack(kept), tensor({59.5, 179.5, 244.5})));
}

BOOST_AUTO_TEST_CASE(reading_values_inside_a_transform) {
  std::ostringstream log;
  const Function chatty = [&](const Tensor& x) {
    log << x * x << " " << x.item() << ";";
    return x * x * x;
  };
  for (const Mode mode : modes) BOOST_TEST(mode(chatty)(scalar(2.0)).item() == 12);
  BOOST_TEST(log.str() == "4 float64 2;4 float64 2;");
  CHECK_THROWS_WITH(compile(chatty)(scalar(2.0)), "`where`");

  Tensor escaped;
  const Function leaky = [&](const Tensor& x) { return escaped = 2 * x; };
  compile(leaky)(scalar(1.0));
  CHECK_THROWS_WITH(escaped + 1, "after its trace ended");
  CHECK_THROWS_WITH(escaped.item(), "after its trace ended");
  grad(leaky)(scalar(1.0));
  CHECK_THROWS_WITH(escaped + 1, "after it ended");
}

BOOST_AUTO_TEST_CASE(deep_graphs) {
  const auto growth = [](int steps) -> Function {
    return [steps](Tensor y) {
      const Tensor rate = scalar(1.0 / steps);
      for (int i = 0; i < steps; ++i) y = y + rate * y;
      return y;
    };
  };
  for (const Mode mode : modes) {
    BOOST_TEST(close(mode(growth(1'000'000))(scalar(1.0)), 2.718280469, {.absolute = 1e-9}));
    BOOST_TEST(close(compile(mode(growth(100'000)))(scalar(1.0)), 2.718268237, {.absolute = 1e-9}));
  }
}
