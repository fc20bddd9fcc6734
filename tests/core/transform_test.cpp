#include <map>

#include <orrery/core.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

struct Spring {
  Tensor stiffness;
  Tensor rest;
  int power = 2;

  void fields(auto& visit) {
    visit("stiffness", stiffness);
    visit("rest", rest);
    visit("power", power);
  }
};

Tensor energy(const Spring& spring, const Tensor& x) {
  return spring.stiffness * sum(pow(x - spring.rest, spring.power));
}

Spring a_spring() { return {scalar(3.0), tensor({1.0, 2.0})}; }

using Function = std::function<Tensor(const Tensor&)>;

}  // namespace

BOOST_AUTO_TEST_CASE(gradients_have_the_structure_of_their_argument) {
  const Tensor x = tensor({2.0, 4.0});
  const auto [value, slopes] = value_and_grad(energy)(a_spring(), x);
  BOOST_TEST(value.item() == 15);
  BOOST_TEST(slopes.stiffness.item() == 5);
  BOOST_TEST(close(slopes.rest, tensor({-6.0, -12.0})));
  BOOST_TEST(close(grad<1>(energy)(a_spring(), x), -slopes.rest));
  const auto [in_x, in_spring] = compile(grad<1, 0>(energy))(a_spring(), x);
  BOOST_TEST(close(in_x, -in_spring.rest));

  using Nested = std::map<std::string, std::vector<std::optional<Tensor>>>;
  const auto product = [](const Nested& tree) { return *tree.at("a")[1] * *tree.at("b")[0]; };
  const Nested nested{{"a", {std::nullopt, scalar(2.0)}}, {"b", {scalar(5.0F)}}};
  const Nested gradient = grad(product)(nested);
  BOOST_TEST(close(ravel(gradient), tensor({5.0, 2.0})));
  BOOST_TEST((tensors_of(gradient)[1].dtype() == float32));
}

BOOST_AUTO_TEST_CASE(further_results_come_along_without_being_differentiated) {
  const auto with_extra = [](const Tensor& x) { return std::pair(x * x, 10 * x); };
  const auto [results, slope] = value_and_grad(with_extra)(scalar(3.0));
  BOOST_TEST((results.second + slope).item() == 36);
}

BOOST_AUTO_TEST_CASE(jacobians_are_the_same_by_rows_and_by_columns) {
  for (const Shape& shape : {Shape{2, 5}, Shape{5, 2}}) {
    const Tensor a = random::normal(Key(0), shape);
    const Tensor x = random::normal(Key(1), {shape[1]});
    const Function f = [&](const Tensor& t) { return sin(matmul(a, t)); };
    const Tensor expected = expand_dims(cos(matmul(a, x)), 1) * a;
    BOOST_TEST(close(jacobian(f)(x), expected, {.relative = 1e-14}));
    BOOST_TEST(close(linearize(f, x).second(x), matmul(expected, x), {.relative = 1e-13}));
    BOOST_TEST(close(vjp(f, x).second(f(x)), matmul(f(x), expected), {.relative = 1e-13}));
  }
  const Spring blocks = jacobian([](const Spring& s) { return s.stiffness * s.rest; })(a_spring());
  BOOST_TEST(close(blocks.stiffness, a_spring().rest));
  BOOST_TEST(close(blocks.rest, 3 * eye(2)));
  BOOST_TEST(jacobian(exp)(zeros({0, 2})).shape() == Shape({0, 2, 0, 2}));
}

BOOST_AUTO_TEST_CASE(the_hessian_of_a_tree_is_over_its_ravelled_elements) {
  const Tensor x = tensor({2.0, 4.0});
  const Tensor expected = tensor({{0.0, -2.0, -4.0}, {-2.0, 6.0, 0.0}, {-4.0, 0.0, 6.0}});
  BOOST_TEST(close(hessian(energy)(a_spring(), x), expected));
  const Spring product = hvp([&](const Spring& s) { return energy(s, x); }, a_spring(), a_spring());
  BOOST_TEST(close(ravel(product), matmul(expected, ravel(a_spring()))));
}

BOOST_AUTO_TEST_CASE(row_wise_forms_equal_each_row_alone) {
  const Tensor w = random::normal(Key(0), {3, 3});
  const Tensor x = random::normal(Key(1), {3, 3});
  // Rows travel through a transpose, a flattening, stacks on both sides, a gather and a solve.
  const Function f = [&](const Tensor& t) {
    const Tensor hidden = transpose(tanh(matmul(w, transpose(t))));
    const Tensors columns = unstack(reshape(exp(flatten(hidden)), t.shape()), 1);
    const Tensor mixed = stack({columns[0] * columns[1], sum(stack(columns, 0), 0), columns[2]}, 1);
    const Tensor matrices = 4 * eye(3) + expand_dims(softmax(mixed), 1) * expand_dims(cumsum(t, 1), 2);
    return take(squeeze(solve(matrices, expand_dims(t, 2)), 2), {2, 0}, 1) * expand_dims(trace(matrices), 1);
  };
  const Function scalar_f = [&](const Tensor& t) { return prod(f(t), 1); };
  const Tensor jacobians = row_jacobian(f)(x);
  const Tensor hessians = row_hessian(scalar_f)(x);
  for (Index row = 0; row < 3; ++row) {
    const Tensor alone = slice(x, 0, row, row + 1);
    BOOST_TEST(close(select(jacobians, 0, row), reshape(jacobian(f)(alone), {2, 3}), {1e-11}));
    BOOST_TEST(close(select(hessians, 0, row), reshape(hessian(scalar_f)(alone), {3, 3}), {1e-11}));
  }
  BOOST_TEST(close(row_hvp(scalar_f, x, w), vecdot(hessians, expand_dims(w, 1)), {1e-11}));
}

BOOST_AUTO_TEST_CASE(row_wise_forms_take_several_arguments_and_can_be_trained_through) {
  const Tensor q = random::normal(Key(0), {4, 2});
  const Tensor v = random::normal(Key(1), {4, 1});
  const auto curvature = [&](const Tensor& m) {
    return row_hessian<0, 1>([&](const Tensor& a, const Tensor& b) { return sum(sin(m * a) * b * b, 1); })(q,
                                                                                                           v);
  };
  const Tensor m = tensor({0.7, 1.1});
  BOOST_TEST(close(select(select(curvature(m), 1, 2), 1, 2), 2 * sum(sin(m * q), 1), {1e-14}));
  BOOST_TEST(check_derivatives(curvature, m, {.order = 2}));
  BOOST_TEST(close(linearize(curvature, m).second(m), jvp(curvature, m, m).second, {1e-13}));
}

BOOST_AUTO_TEST_CASE(every_way_for_rows_to_meet_is_refused) {
  const std::vector<Function> meetings{
      [](const Tensor& x) { return x - mean(x, 0); },
      [](const Tensor& x) { return x - select(x, 0, 2); },
      [](const Tensor& x) { return roll(x, 2, 0); },
      [](const Tensor& x) { return flip(x, 0); },
      [](const Tensor& x) { return transpose(x); },
      [](const Tensor& x) { return x * transpose(x); },
      [](const Tensor& x) { return cumsum(x, 0); },
      [](const Tensor& x) { return matmul(x, x); },
      [](const Tensor& x) { return matmul(ones({4, 4}), x); },
      [](const Tensor& x) { return take(x, {1, 0, 2, 3}); },
      [](const Tensor& x) { return inv(x); },
      [](const Tensor& x) { return reshape(roll(flatten(x), 1, 0), x.shape()); },
      [](const Tensor& x) { return slice(concatenate({x, x}, 0), 0, 1, 5); },
      [](const Tensor& x) { return transpose(reshape(transpose(x), {8, 2})); },
  };
  for (std::size_t i = 0; i < meetings.size(); ++i) {
    BOOST_TEST_CONTEXT("function " << i) {
      CHECK_THROWS_WITH(row_jacobian(meetings[i])(eye(4)), "row-wise derivative");
    }
  }
}

BOOST_AUTO_TEST_CASE(misuse_is_named) {
  CHECK_THROWS_WITH(grad(exp)(ones({3})), "returns float64[3], not one real number");
  CHECK_THROWS_WITH(grad(exp)(scalar(1)), "the argument is int32");
  CHECK_THROWS_WITH(grad([](double x) { return scalar(x); })(1.0), "holds no tensor");
  CHECK_THROWS_WITH(jvp(exp, ones({3}), ones({2})), "a tangent has the shape [2], but its tensor has [3]");
  CHECK_THROWS_WITH(row_grad(exp)(ones({3, 2})), "not one real number a row");
}

BOOST_AUTO_TEST_CASE(for_each_row_gives_each_rows_gradient_in_shared_weights) {
  const Tensor w = random::normal(Key(0), {3, 3});
  const Tensors x{slice(random::normal(Key(1), {201, 3}), 0, 1), random::integers(Key(2), {200}, 0, 3)};
  const auto gradient_at = [](const Tensor& weights, const Tensors& row) {
    const auto loss = [&](const Tensor& m) {
      const Tensor hidden = cumsum(softmax(matmul(row[0], m)), 1);
      return sum(solve(m + 4 * eye(3) * hidden, transpose(row[0]))) *
             sum(take(concatenate({hidden, m}), row[1], 1));
    };
    return Tensors{grad(loss)(weights), weights};
  };
  const auto all_rows = [&](const Tensor& weights, const Tensors& rows) {
    return for_each_row([&](const Tensors& row) { return gradient_at(weights, row); }, rows);
  };
  for (const Tensors& found : {all_rows(w, x), compile(all_rows)(w, x)}) {
    for (const Index i : {0, 77, 199}) {
      const Tensors alone = gradient_at(w, {slice(x[0], 0, i, i + 1), slice(x[1], 0, i, i + 1)});
      BOOST_TEST(close(select(found[0], 0, i), alone[0], {1e-11, 1e-13}));
      BOOST_TEST(close(select(found[1], 0, i), w));
    }
  }
  CHECK_THROWS_WITH(grad([&](const Tensor& m) { return sum(all_rows(m, x)[0]); })(w),
                    "derivative that is outside it");
}
