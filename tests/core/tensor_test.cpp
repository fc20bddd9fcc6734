// What the ops do at their edges: dtypes, empty axes, ties, printing, conversions and errors.

#include <cmath>
#include <set>

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include <orrery/core.hpp>
#include <orrery/core/eigen.hpp>

#include "check.hpp"

using namespace orrery;

BOOST_AUTO_TEST_CASE(numbers_take_the_dtype_beside_them) {
  const Tensor single = ones({2}, float32);
  const Tensor whole = ones({2}, int32);
  const std::vector<std::pair<Tensor, Dtype>> cases{{0.1 * single, float32},
                                                    {single * ones({}), float64},
                                                    {single + whole, float32},
                                                    {whole + 1, int32},
                                                    {whole + (Index{1} << 40), int64},
                                                    {whole * 0.5, float64},
                                                    {whole / whole, float64},
                                                    {exp(whole), float64},
                                                    {(whole > 0) + (whole > 0), int64},
                                                    {sum(whole), int64},
                                                    {mean(whole), float64},
                                                    {where(whole > 0, 1, single), float32}};
  for (const auto& [result, dtype] : cases) BOOST_TEST(name_of(result.dtype()) == name_of(dtype));
  BOOST_TEST((scalar(Index{1} << 60) + 1).item<Index>() == (Index{1} << 60) + 1);
}

BOOST_AUTO_TEST_CASE(integers_and_signs_follow_numpy) {
  BOOST_TEST(close(mod(tensor({7, -7, 7, -7, 5}), tensor({3, 3, -3, -3, 0})), tensor({1, 2, -2, -1, 0})));
  BOOST_TEST(close(mod(tensor({7.5, -7.5, 1e22}), 2), tensor({1.5, 0.5, 0.0})));
  BOOST_TEST((scalar(2'147'483'647) + 1).item() == -2'147'483'648.0);
  BOOST_TEST(close(astype(tensor({-1.7, 2.9, 0.0}), int32), tensor({-1, 2, 0})));
  BOOST_TEST(close(1 / -zeros({1}), -HUGE_VAL));
  BOOST_TEST(
      close(pow(tensor({0.0, -2.0, -8.0}), tensor({0.0, 3.0, 0.5})), tensor({1.0, -8.0, double{NAN}})));
  BOOST_TEST(close(logaddexp(tensor({-HUGE_VAL, HUGE_VAL, -HUGE_VAL}), tensor({-HUGE_VAL, HUGE_VAL, 1.0})),
                   tensor({-HUGE_VAL, HUGE_VAL, 1.0})));
  BOOST_TEST(close(hypot(tensor({3e200, 3e-200, 0.0}), tensor({4e200, 4e-200, 0.0})),
                   tensor({5e200, 5e-200, 0.0}), {1e-15}));
}

BOOST_AUTO_TEST_CASE(polygamma_has_its_known_values) {
  const double pi_squared = M_PI * M_PI;
  BOOST_TEST(close(digamma(tensor({1.0, -0.5, 1e10})),
                   tensor({-0.5772156649015329, 0.03648997397857652, 23.025850929890457}), {1e-13}));
  BOOST_TEST(close(polygamma(1, tensor({1.0, -0.5})), tensor({pi_squared / 6, pi_squared / 2 + 4}), {1e-14}));
  BOOST_TEST(
      close(polygamma(3, tensor({1.0, 0.5})), pi_squared * pi_squared * tensor({1.0 / 15, 1.0}), {1e-14}));
}

BOOST_AUTO_TEST_CASE(slices_follow_python) {
  const Tensor x = arange(6);
  BOOST_TEST(close(slice(x, 0, -4, -1), tensor({2, 3, 4})));
  BOOST_TEST(close(slice(x, 0, -99, 99, 4), tensor({0, 4})));
  BOOST_TEST(close(slice(x, 0, 4, 0, -3), tensor({4, 1})));
  BOOST_TEST(close(slice(x, 0, 99, to_end, -2), tensor({5, 3, 1})));
  BOOST_TEST(slice(x, 0, 4, 2).size() == 0);
  BOOST_TEST(close(roll(x, -8, 0), tensor({2, 3, 4, 5, 0, 1})));
  BOOST_TEST(close(split(x, 3)[1], tensor({2, 3})));
  BOOST_TEST(close(arange(5, -2, -3), tensor({5, 2, -1})));
  BOOST_TEST(moveaxis(zeros({2, 3, 4}), 0, -1).shape() == Shape({3, 4, 2}));
  BOOST_TEST(
      check_derivatives([](const Tensor& t) { return exp(slice(t, 0, 4, 0, -3)); }, linspace(1, 2, 6)));
}

BOOST_AUTO_TEST_CASE(reductions_over_nothing_give_their_identities) {
  const Tensor none = zeros({2, 0});
  BOOST_TEST(close(sum(none, 1), zeros({2})));
  BOOST_TEST(close(prod(none, 1), ones({2})));
  BOOST_TEST(close(logsumexp(none, 1), -HUGE_VAL));
  BOOST_TEST(close(mean(none), NAN));
  BOOST_TEST(close(all(none) && !any(none), 1));
  BOOST_TEST(close(matmul(none, transpose(none)), zeros({2, 2})));
  BOOST_TEST(max(none, 0).shape() == Shape({0}));
  CHECK_THROWS_WITH(max(none, 1), "max: there are no elements");
}

BOOST_AUTO_TEST_CASE(ties_go_to_the_first_and_share_their_slope) {
  const Tensor x = tensor({{1.0, 5.0, 5.0}, {5.0, 0.0, 0.0}});
  BOOST_TEST(close(argmax(x, 1), tensor({1, 0})));
  BOOST_TEST(argmin(x).item() == 4);
  BOOST_TEST(close(grad([](const Tensor& t) { return max(t); })(x), (x == 5) / 3));
  BOOST_TEST(close(grad([](const Tensor& t) { return sum(clip(t, 1, 5)); })(x), x > 0));
}

BOOST_AUTO_TEST_CASE(searches_take_either_side_batches_and_nan) {
  const Tensor sorted = tensor({1.0, 2.0, 2.0, 4.0});
  const Tensor values = tensor({0.0, 2.0, 4.0, 9.0, double{NAN}});
  BOOST_TEST(close(searchsorted(sorted, values), tensor({0, 1, 3, 4, 4})));
  BOOST_TEST(close(searchsorted(sorted, values, Side::right), tensor({0, 3, 4, 4, 4})));
  BOOST_TEST(close(searchsorted(stack({sorted, 2 * sorted}), tensor({{3.0, 0.0}, {3.0, 9.0}})),
                   tensor({{3, 0}, {1, 4}})));
}

BOOST_AUTO_TEST_CASE(factorisations_of_every_size_equal_eigens) {
  for (const Index n : {1, 2, 5, 16, 17, 40, 150}) {
    BOOST_TEST_CONTEXT(n << " rows") {
      const Tensor a = random::normal(Key(n), {n, n});
      const Tensor b = random::normal(Key(0), {n, n % 3 == 0 ? 70 : 3});
      const Eigen::MatrixXd matrix = to_eigen(a);
      BOOST_TEST(close(solve(a, b), from_eigen(Eigen::MatrixXd(matrix.lu().solve(to_eigen(b)))),
                       {.absolute = 1e-10}));
      const LogDeterminant determinant = slogdet(a);
      BOOST_TEST(close(determinant.sign * exp(determinant.log_abs), matrix.determinant(), {1e-11}));
      const Tensor positive = matmul(a, transpose(a)) + eye(n);
      const Tensor factor = cholesky(positive);
      BOOST_TEST(close(factor, from_eigen(Eigen::MatrixXd(to_eigen(positive).llt().matrixL())),
                       {.absolute = 1e-12}));
      BOOST_TEST(close(matmul(factor, solve_triangular(factor + triu(a, 1), b, Triangle::lower)), b,
                       {.absolute = 1e-12}));
      BOOST_TEST(close(matmul(transpose(factor), solve_triangular(transpose(factor), b, Triangle::upper)), b,
                       {.absolute = 1e-12}));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_bad_matrix_spoils_only_its_own_item) {
  const Tensor batch = stack({2 * eye(2), ones({2, 2}), tensor({{0.0, 1.0}, {1.0, 0.0}})});
  BOOST_TEST(close(all(isfinite(inv(batch)), {1, 2}), tensor({true, false, true})));
  BOOST_TEST(close(any(isnan(cholesky(batch)), {1, 2}), tensor({false, true, true})));
  BOOST_TEST(close(slogdet(batch).sign, tensor({1, 0, -1})));
  BOOST_TEST(close(logdet(batch), tensor({std::log(4.0), -HUGE_VAL, double{NAN}}), {1e-15}));
}

BOOST_AUTO_TEST_CASE(random_draws_have_their_distributions) {
  constexpr Index count = 200'000;
  for (const Dtype dtype : {float32, float64}) {
    const Tensor x = random::normal(Key(1), {count}, dtype);
    BOOST_TEST(close(stack({mean(x), var(x) - 1, (mean(pow(x, 4)) - 3) / 7}), 0, {.absolute = 0.01}));
    BOOST_TEST(close(mean(x * random::normal(Key(1).fold(0), {count}, dtype)), 0, {.absolute = 0.01}));
  }
  BOOST_TEST(
      close(mean(one_hot(random::integers(Key(2), {count}, -1, 3) + 1, 4), 0), 0.25, {.absolute = 0.004}));
  BOOST_TEST(close(mean(random::bernoulli(Key(3), {count}, 0.3)), 0.3, {.absolute = 0.004}));
  std::set<std::vector<Index>> orders;
  for (int seed = 0; seed < 300; ++seed) orders.insert(random::permutation(Key(seed), 4).to_vector<Index>());
  BOOST_TEST(orders.size() == 24);
}

BOOST_AUTO_TEST_CASE(tensors_print_aligned_and_shortened) {
  BOOST_TEST(to_string(tensor({{1.5F, -2.0F}, {30.0F, 0.1F}})) == "[[1.5,  -2],\n [ 30, 0.1]] float32[2, 2]");
  BOOST_TEST(to_string(arange(2000)) == "[   0,    1,    2, ..., 1997, 1998, 1999] int64[2000]");
  BOOST_TEST(to_string(scalar(true)) == "true bool");
  BOOST_TEST(to_string(zeros({0, 3})) == "[] float64[0, 3]");
}

BOOST_AUTO_TEST_CASE(tensors_convert_to_and_from_eigen_and_spans) {
  const Eigen::Matrix<float, 2, 3> matrix{{1, 2, 3}, {4, 5, 6}};
  const Tensor x = from_eigen(matrix);
  BOOST_TEST(close(x, tensor({{1.0F, 2.0F, 3.0F}, {4.0F, 5.0F, 6.0F}})));
  BOOST_TEST(close(from_eigen(2 * matrix.col(1).array()), tensor({4.0, 10.0})));
  BOOST_TEST((to_eigen<float>(transpose(x)) == matrix.transpose()));
  BOOST_TEST(close(from_span(as_span<float>(x).subspan(2), {2, 2}), tensor({{3.0, 4.0}, {5.0, 6.0}})));
  const Tensor turned = transpose(x);
  CHECK_THROWS_WITH(as_span<float>(turned), "copy it with contiguous");
  CHECK_THROWS_WITH(as_span<double>(x), "the tensor is float32, not float64");
}

BOOST_AUTO_TEST_CASE(errors_name_the_op_the_values_and_the_remedy) {
  const Tensor x = zeros({32, 4});
  CHECK_THROWS_WITH(matmul(x, zeros({5, 500})),
                    "matmul: inner sizes differ, [32, 4] by [5, 500]; transpose one side");
  CHECK_THROWS_WITH(x + zeros({32}), "add: the shapes [32, 4] and [32] do not broadcast");
  CHECK_THROWS_WITH(reshape(x, {5, -1}), "reshape: the 128 elements of [32, 4] do not fill [5, -1]");
  CHECK_THROWS_WITH(sum(x, 2), "sum: there is no axis 2 among 2");
  CHECK_THROWS_WITH(sum(x, {1, -1}), "listed twice");
  CHECK_THROWS_WITH(where(x, 1, 0), "where: expected bools, not float64; compare it first");
  CHECK_THROWS_WITH(take(x, x), "take: the indices are float64");
  CHECK_THROWS_WITH(take(x, {-33}), "index -33 is out of range for an axis of size 32");
  CHECK_THROWS_WITH(concatenate({x, zeros({32, 5})}), "concatenate: the shapes [32, 4] and [32, 5] differ");
  CHECK_THROWS_WITH(solve(x, x), "solve: the last two axes of [32, 4] must be equal");
  CHECK_THROWS_WITH(x.item(), "item: the shape is [32, 4]");
  CHECK_THROWS_WITH(zeros({-1}), "negative size");
  CHECK_THROWS_WITH(zeros({1 << 30, 1 << 30}), "over 2^56 elements");
  CHECK_THROWS_WITH(Tensor() + 1, "never assigned");
}
