// `row_curvatures` against whole Hessians, which go forwards over the reverse sweep.

#include <orrery/core.hpp>
#include <orrery/core/curvature.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

using Function = std::function<Tensor(const Tensors&)>;

Tensor noise(const Shape& shape, std::uint64_t seed = 0) { return random::uniform(Key(seed), shape, -1, 1); }

// Of two inputs [rows, 2] and [rows, 3].
void check(const Function& function, Index rows) {
  const Tensors x{noise({rows, 2}, 1), noise({rows, 3}, 2)};
  const std::vector<Tensors> directions{
      {noise({rows, 2}, 3), {}}, {{}, noise({3}, 4)}, {noise({rows, 2}, 5), noise({rows, 3}, 6)}};
  const std::vector<std::pair<Index, Index>> pairs{{0, 0}, {0, 1}, {1, 1}, {2, 0}, {1, 2}};
  const Tensor whole = row_hessian(function)(x);
  const auto flat = [&](Index direction) {
    Tensors parts = directions[direction];
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = parts[i].defined() ? broadcast_to(parts[i], x[i].shape()) : zeros_like(x[i]);
    return concatenate(parts, 1);
  };
  const auto find = [&](const Tensors& at) {
    const auto [gradient, products] = row_curvatures(function, at, directions, pairs);
    return std::pair(gradient, products);
  };
  for (const auto& [gradient, products] : {find(x), compile(find)(x)}) {
    BOOST_TEST(close(ravel(gradient), ravel(row_grad(function)(x)), {1e-12, 1e-12}));
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const Tensor expected =
          vecdot(flat(pairs[i].first), vecdot(whole, expand_dims(flat(pairs[i].second), 1)));
      BOOST_TEST(close(products[i], expected, {1e-11, 1e-11}));
    }
  }
}

Tensor network(const Tensors& x, const Tensor& weights) {
  const Tensor hidden = softplus(matmul(concatenate(x, 1), weights) + 0.3);
  return vecdot(tanh(matmul(hidden, noise({weights.size(1), 4}))), noise({4}));
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_network_of_any_batch) {
  for (const Index rows : {1, 5, 6}) check([](const Tensors& x) { return network(x, noise({5, 6})); }, rows);
}

// With as many rows as columns, a shape does not show where the rows are.
BOOST_AUTO_TEST_CASE(rows_may_leave_the_first_axis) {
  const auto by_columns = [](const Tensors& x) {
    const Tensor hidden = sin(matmul(noise({3, 3}), transpose(x[1]))) * select(x[0], 1, 0);
    return sum(sum(exp(stack({hidden, square(hidden)}, 0)), 0), 0);
  };
  check(by_columns, 3);
}

BOOST_AUTO_TEST_CASE(ops_of_several_inputs_and_users_rules) {
  const CustomOp bend{"bend", [](const Tensors& x) { return sin(x[0]) * x[1]; },
                      [](const Tensors& x, const Tensor&, const Tensors& dx) {
                        return cos(x[0]) * x[1] * dx[0] + sin(x[0]) * dx[1];
                      }};
  const auto function = [&](const Tensors& x) {
    const Tensor matrices = expand_dims(x[1], 1) * expand_dims(cos(x[1]), 2) + 4 * eye(3);
    const Tensor solved = solve(matrices, expand_dims(bend({x[1], softmax(x[1])}), 2));
    return sum(select(matmul(matrices, solved * solved), 2, 0), 1) / (2 + prod(x[0], 1)) +
           max(x[0] * x[0], 1);
  };
  check(function, 4);
}

BOOST_AUTO_TEST_CASE(flat_functions_and_large_composites) {
  check([](const Tensors& x) { return sum(x[1], 1); }, 4);
  check([](const Tensors& x) { return ones({x[0].size(0)}); }, 4);
  check([](const Tensors& x) { return vecdot(softmax(x[1]), x[1]) * sum(x[0], 1); }, 22'000);
}

BOOST_AUTO_TEST_CASE(it_can_be_differentiated) {
  const auto curvature = [](const Tensors& at) {
    const auto function = [&](const Tensors& x) { return network(x, at[1]); };
    return row_curvatures(function, {at[0]}, {{at[0]}, {tensor({1.0, 0.0})}}, {{1, 0}}).products[0];
  };
  BOOST_TEST(check_derivatives(curvature, Tensors{noise({3, 2}), noise({2, 3})}, {.order = 2}));
}

BOOST_AUTO_TEST_CASE(bad_requests_are_refused) {
  const Tensor x = noise({4, 2});
  const auto centred = [](const Tensors& at) { return sum(square(at[0] - mean(at[0], 0)), 1); };
  CHECK_THROWS_WITH(row_curvatures(centred, {x}, {{x}}, {{0, 0}}), "the rows of the batch interact");
  CHECK_THROWS_WITH(row_curvatures(centred, {x}, {{x}}, {{0, 1}}), "there are 1 directions");
  CHECK_THROWS_WITH(row_curvatures([](const Tensors& at) { return at[0]; }, {x}, {{x}}, {}),
                    "one real number a row");
}
