// Users' own ops, and the checks that catch their mistakes.

#include "check.hpp"

#include <cmath>

#include <orrery/core.hpp>

using namespace orrery;

namespace {

const Tensor& points() {
  static const Tensor values = tensor({-1.3, 0.4, 2.0});
  return values;
}

Elementwise cube_with_slope(std::function<Tensor(const Tensor&, const Tensor&)> slope) {
  return {.name = "cube", .value = [](const Tensor& x) { return x * x * x; }, .slope = std::move(slope)};
}

void check_fails(const CheckResult& result, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts)
    BOOST_TEST(result.failure.find(part) != std::string::npos, result);
}

// Outside code: the Bessel function of an integer order, from the standard library.
Tensor bessel(int order, const Tensor& input) {
  const Kernel kernel{.name = "bessel", .run = [=](std::span<const HostArray> in, const HostArray& out) {
                        std::ranges::transform(in[0].elements<double>(), out.elements<double>().begin(),
                                               [=](double x) { return ::jn(order, x); });
                      }};
  return Elementwise{
      .name = "bessel",
      .value = [=](const Tensor& x) { return kernel({x}, x.shape(), float64); },
      .slope = [=](const Tensor& x,
                   const Tensor&) { return (bessel(order - 1, x) - bessel(order + 1, x)) / 2; },
  }(input);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_right_rule_passes) {
  BOOST_TEST(
      check_derivatives(cube_with_slope([](const Tensor& x, const Tensor&) { return 3 * x * x; }), points()));
  BOOST_TEST(check_derivatives(cube_with_slope([](const Tensor& x, const Tensor& y) { return 3 * y / x; }),
                               points(), {.order = 4}));
  BOOST_TEST(check_derivatives(sigmoid, tensor({-3.0, 0.0, 0.5, 8.0})));
}

BOOST_AUTO_TEST_CASE(right_rules_pass_at_any_scale) {
  for (const double scale : {1e-9, 1.0, 1e9}) {
    BOOST_TEST(check_derivatives([](const Tensor& x) { return log(x) / x; }, scale * tensor({0.5, 3.0})));
  }
  BOOST_TEST(check_derivatives(sin, tensor({1e-7, 3000.0})));
  BOOST_TEST(check_derivatives([](const Tensor& x) { return square(sin(x)) + square(cos(x)); }, points()));
}

BOOST_AUTO_TEST_CASE(a_wrong_slope_fails_with_the_order_mode_element_and_values) {
  const auto wrong_when_large = [](const Tensor& x, const Tensor&) { return where(x > 1, 2, 3) * x * x; };
  check_fails(check_derivatives(cube_with_slope(wrong_when_large), points()),
              {"order 1, forward mode", "input [2] = 2", "output [2] is 8,", "differences give 12"});
}

BOOST_AUTO_TEST_CASE(a_slightly_wrong_slope_fails_at_any_scale) {
  const auto slightly = cube_with_slope([](const Tensor& x, const Tensor&) { return 3.0001 * x * x; });
  for (const double scale : {1e-9, 1.0, 1e9})
    check_fails(check_derivatives(slightly, scale * points()), {"order 1"});
}

BOOST_AUTO_TEST_CASE(a_rule_that_is_right_only_at_lower_orders_fails_at_the_first_wrong_one) {
  const auto frozen =
      cube_with_slope([](const Tensor& x, const Tensor&) { return 3 * x * stop_gradient(x); });
  BOOST_TEST(check_derivatives(frozen, points(), {.order = 1}));
  check_fails(check_derivatives(frozen, points()), {"order 2, forward over forward mode"});

  const auto tangent_line = cube_with_slope([](const Tensor& x, const Tensor&) {
    const Tensor at = stop_gradient(x);
    return 3 * at * at + 6 * at * (x - at);
  });
  BOOST_TEST(check_derivatives(tangent_line, points(), {.order = 2}));
  check_fails(check_derivatives(tangent_line, points()), {"order 3"});
}

BOOST_AUTO_TEST_CASE(one_wrong_element_among_thousands_is_found) {
  const auto one_wrong = cube_with_slope(
      [](const Tensor& x, const Tensor&) { return where(arange(3000) == 1234, 0, 3 * x * x); });
  check_fails(check_derivatives(one_wrong, linspace(1, 2, 3000), {.order = 1}), {"output [1234] is 0"});
}

BOOST_AUTO_TEST_CASE(a_tangent_that_cannot_be_transposed_fails_in_reverse_mode) {
  const CustomOp twice{.name = "twice",
                       .value = [](const Tensors& x) { return 2 * x[0]; },
                       .tangent = [](const Tensors&, const Tensor&,
                                     const Tensors& dx) { return dx[0] + stop_gradient(dx[0]); }};
  check_fails(check_derivatives(twice, Tensors{points()}),
              {"order 1, reverse mode", "but forward mode gives"});
}

BOOST_AUTO_TEST_CASE(a_result_that_differs_when_compiled_or_strided_fails) {
  const auto printed_as = [](const std::string& text) {
    return [=](const Tensor& x) { return to_string(x).starts_with(text) ? 2 * x : x; };
  };
  check_fails(check_derivatives(printed_as("(traced)"), points()), {"the value", "when compiled"});

  const auto layout_dependent = [](const Tensor& x) {
    const Tensor value = stop_gradient(x);
    return &contiguous(value).body() == &value.body() ? x : 2 * x;
  };
  check_fails(check_derivatives(layout_dependent, points()), {"for a strided input"});
}

BOOST_AUTO_TEST_CASE(a_check_with_nothing_to_check_does_not_pass) {
  check_fails(check_derivatives([](const Tensor& x) { return x > 0; }, points()), {"nothing to check"});
  check_fails(check_derivatives(exp, zeros({0})), {"nothing to check"});
  check_fails(check_derivatives(sqrt, points()), {"output [0] is not finite"});
  check_fails(check_derivatives([](const Tensor& x) { return astype(x, float32); }, points()), {"float32"});
}

BOOST_AUTO_TEST_CASE(an_op_of_several_inputs_gets_reverse_mode_from_its_tangent) {
  // The root of x^2 + b x = c, found by an iteration that looks at its values.
  const CustomOp root{
      .name = "root",
      .value =
          [](const Tensors& p) {
            Tensor x = ones_like(p[0] * p[1]);
            while (max(abs(x * (x + p[0]) - p[1])).item() > 4e-15) x = (x * x + p[1]) / (2 * x + p[0]);
            return (x * x + p[1]) / (2 * x + p[0]);
          },
      .tangent = [](const Tensors& p, const Tensor& x,
                    const Tensors& dp) { return (dp[1] - x * dp[0]) / (2 * x + p[0]); },
  };
  BOOST_TEST(
      check_derivatives(root, Tensors{tensor({{0.5}, {1.5}}), tensor({1.0, 2.0, 3.0})}, {.compiled = false}));
  BOOST_TEST(close(root({zeros({100'000}), scalar(4.0)}), 2, {.relative = 1e-15}));
}

BOOST_AUTO_TEST_CASE(outside_code_is_differentiable_once_it_has_a_rule) {
  BOOST_TEST(check_derivatives([](const Tensor& x) { return bessel(1, x); }, points()));

  const Kernel bare{.name = "bare", .run = [](std::span<const HostArray> in, const HostArray& out) {
                      out.elements<double>()[0] = in[0].elements<double>()[0];
                    }};
  const auto call = [&](const Tensor& x) { return bare({x}, {}, float64); };
  BOOST_TEST(call(scalar(3.0)).item() == 3);
  CHECK_THROWS_WITH(grad(call)(scalar(3.0)), "bare: it has no derivative rule");
  CHECK_THROWS_WITH(call(scalar(3.0F)), "an array of float32 was read as float64");
}

BOOST_AUTO_TEST_CASE(a_kernel_with_independent_rows_is_given_blocks_and_may_use_tensors) {
  const Kernel row_sums{.name = "row_sums",
                        .run =
                            [](std::span<const HostArray> in, const HostArray& out) {
                              const Tensor rows =
                                  tensor(in[0].data, in[0].shape.elements(), in[0].shape, float64);
                              sum(exp(rows), 1).copy_to(out.data, float64);
                            },
                        .independent_rows = true};
  const auto through = [&](const Tensor& x) { return 2 * row_sums({x + 1}, {x.size(0)}, float64); };
  const Tensor x = random::normal(Key(0), {90'000, 3});
  BOOST_TEST(close(compile(through)(x), 2 * sum(exp(x + 1), 1), {.relative = 1e-15}));
  BOOST_TEST(close(through(x), 2 * sum(exp(x + 1), 1), {.relative = 1e-15}));
}

BOOST_AUTO_TEST_CASE(an_op_that_hides_an_input_is_refused) {
  const auto hidden = [](const Tensor& x) {
    return Elementwise{.name = "scaled",
                       .value = [&](const Tensor& t) { return t * x; },
                       .slope = [&](const Tensor&, const Tensor&) { return x; }}(x);
  };
  CHECK_THROWS_WITH(grad(hidden)(scalar(2.0)), "scaled: its value uses a tensor");
}

BOOST_AUTO_TEST_CASE(the_finite_check_names_the_first_op_at_fault) {
  const FiniteCheck checking;
  CHECK_THROWS_WITH(exp(sin(log(tensor({1.0, -2.0})))),
                    "log: the value is NaN at element 1 of [2], for the input -2");
  CHECK_THROWS_WITH(1 / tensor({1.0, 0.0}),
                    "divide: the value is infinite at element 1 of [2], for the inputs 1, 0");
  const auto root = [](const Tensor& x) { return sum(2 * sqrt(x)); };
  CHECK_THROWS_WITH(grad(root)(zeros({2})), "sqrt: the backward derivative is infinite");
  CHECK_THROWS_WITH(jvp(root, zeros({2}), ones({2})), "sqrt: the forward derivative is infinite");
  CHECK_THROWS_WITH(inv(zeros({2, 2})), "inv: the value is NaN");

  // Guards inside the library's own ops, and faults that came in with the data, are not reported.
  BOOST_TEST(close(grad([](const Tensor& x) { return norm(x); })(zeros({2})), 0));
  BOOST_TEST(close(logsumexp(tensor({-HUGE_VAL, 1.0})), 1));
  BOOST_TEST(std::isnan(exp(scalar(NAN)).item()));
}

BOOST_AUTO_TEST_CASE(close_tells_values_shapes_and_faults_apart) {
  check_fails(close(tensor({{1.0, 2.0}}), tensor({{1.0, 2.1}}), {.relative = 0.01}),
              {"element [0, 1] is 2, but 2.1"});
  check_fails(close(zeros({2}), zeros({2, 1})), {"the shape is [2]"});
  BOOST_TEST(!close(scalar(5e-17), 0, {.relative = 1}));
  BOOST_TEST(!close(scalar(NAN), 0, {.absolute = HUGE_VAL}));
  BOOST_TEST(!close(scalar(1.0), HUGE_VAL, {.relative = 1}));
  BOOST_TEST(!close(scalar(Index{1} << 60), scalar((Index{1} << 60) + 1)));
}
