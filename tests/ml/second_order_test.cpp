// Levenberg-Marquardt, L-BFGS, and the networks that they are meant for.

#include <cmath>

#include <orrery/ml.hpp>
#include <orrery/ml/lagrangian.hpp>

#include "check.hpp"
#include "scratch.hpp"

using namespace orrery;

namespace {

Tensor decay_residuals(const Tensor& p, const Batch& batch) {
  return select(p, 0, 0) * exp(-select(p, 0, 1) * batch["t"]) + select(p, 0, 2) - batch["y"];
}

Dataset curve(Index rows) {
  const Tensor x = random::uniform(Key(0), {rows, 1}, -2, 2);
  return {{"x", x}, {"y", concatenate({sin(2 * x), x * x}, 1)}};
}

Tensor net_residuals(const nn::Mlp& net, const Batch& batch) { return net(batch["x"]) - batch["y"]; }

nn::Mlp small_net() { return {{1, 13, 13, 2}, tanh, Key(1), {.dtype = float64}}; }

}  // namespace

BOOST_AUTO_TEST_CASE(levenberg_marquardt_recovers_an_exact_curve_and_stops) {
  const Tensor t = linspace(0, 4, 700);
  for (const bool geodesic : {false, true}) {
    Tensor p = tensor({1.0, 5.0, 0.0});
    const auto losses = levenberg_marquardt(p, decay_residuals, {{"t", t}, {"y", 3 * exp(-0.7 * t) - 1}},
                                            {.geodesic = geodesic});
    BOOST_TEST(close(p, tensor({3.0, 0.7, -1.0}), {.relative = 1e-12}));
    BOOST_TEST(losses.size() < 200);
    BOOST_TEST(std::ranges::is_sorted(losses, std::greater{}));
  }
}

BOOST_AUTO_TEST_CASE(both_methods_solve_the_normal_equations_of_a_wide_linear_fit) {
  const Tensor x = random::normal(Key(0), {700, 211});
  const Dataset data{{"x", x}, {"y", random::normal(Key(1), {700})}};
  const Tensor expected = solve(matmul(transpose(x), x), matmul(data["y"], x));
  const auto residuals = [](const Tensor& w, const Batch& batch) {
    return matmul(batch["x"], w) - batch["y"];
  };
  Tensor by_squares = zeros({211});
  levenberg_marquardt(by_squares, residuals, data, {.iterations = 8});
  BOOST_TEST(close(by_squares, expected, {.absolute = 1e-8}));
  Tensor by_descent = zeros({211});
  lbfgs(
      by_descent, [&](const Tensor& w, const Batch& batch) { return mean(square(residuals(w, batch))); },
      data);
  BOOST_TEST(close(by_descent, expected, {.absolute = 1e-7}));
}

BOOST_AUTO_TEST_CASE(lbfgs_follows_rosenbrocks_valley_and_backs_away_from_nan) {
  const auto valley = [](const Tensor& x, const Batch&) {
    const Tensor head = slice(x, 0, 0, -1);
    return sum(100 * square(slice(x, 0, 1) - head * head) + square(1 - head));
  };
  Tensor x = full({10}, -0.5);
  BOOST_TEST(lbfgs(x, valley, {}).size() < 150);
  BOOST_TEST(close(x, 1, {.absolute = 1e-8}));

  Tensor positive = tensor({0.5});
  lbfgs(positive, [](const Tensor& t, const Batch&) { return sum(100 * t - log(t)); }, {});
  BOOST_TEST(close(positive, 0.01, {.relative = 1e-7}));
}

BOOST_FIXTURE_TEST_CASE(lbfgs_continues_bit_for_bit, Scratch) {
  const Dataset data = curve(100);
  const auto loss = [](const nn::Mlp& net, const Batch& batch) {
    return mean(square(net_residuals(net, batch)));
  };
  LbfgsOptions options{.iterations = 40, .memory = 5};
  nn::Mlp unbroken = small_net();
  const std::vector<double> losses = lbfgs(unbroken, loss, data, options);

  options.checkpoint = path("run.safetensors");
  Index calls = 0;
  options.on_progress = [&](Index, double) { return ++calls != 15; };
  nn::Mlp net = small_net();
  BOOST_TEST(lbfgs(net, loss, data, options).size() == 15);
  net = small_net();
  BOOST_TEST(lbfgs(net, loss, data, options) == losses);
  BOOST_TEST((calls == 40 && ravel(net).to_vector() == ravel(unbroken).to_vector()));
}

BOOST_FIXTURE_TEST_CASE(a_network_is_fitted_closely_from_fresh_rows_and_continues_bit_for_bit, Scratch) {
  const Dataset data = curve(5000);
  LeastSquaresOptions options{.iterations = 60, .rows_per_step = 200};
  nn::Mlp unbroken = small_net();
  levenberg_marquardt(unbroken, net_residuals, data, options);
  BOOST_TEST(mean(abs(net_residuals(unbroken, Batch{data}))).item() < 1e-4);

  options.checkpoint = path("run.safetensors");
  for (const Index stop : {20, 60}) {
    Index calls = 0;
    options.on_progress = [&](const LeastSquaresProgress& progress) {
      return ++calls > 0 && progress.iteration < stop;
    };
    nn::Mlp net = small_net();
    levenberg_marquardt(net, net_residuals, data, options);
    BOOST_TEST(calls == (stop == 20 ? 20 : 40));
    BOOST_TEST(static_cast<bool>(close(ravel(net), ravel(unbroken))) == (stop == 60));
  }
}

BOOST_AUTO_TEST_CASE(least_squares_refuses_a_mean_and_data_with_nan) {
  nn::Mlp net = small_net();
  const auto averaged = [](const nn::Mlp& m, const Batch& batch) { return mean(net_residuals(m, batch)); };
  CHECK_THROWS_WITH(levenberg_marquardt(net, averaged, curve(9)), "not their mean");
  BOOST_CHECK_THROW(levenberg_marquardt(net, net_residuals, {{"x", full({3, 1}, NAN)}, {"y", zeros({3, 2})}}),
                    TrainingDiverged);
}

BOOST_AUTO_TEST_CASE(the_structured_lagrangian_is_periodic_and_has_a_positive_mass_matrix) {
  BOOST_TEST(count_parameters(nn::StructuredLagrangian(nn::StateEncoding(2, 2), Key(0))) == 820);
  const Tensor q = 3 * random::normal(Key(1), {50, 3});
  const Tensor v = 5 * random::normal(Key(2), {50, 3});
  const nn::StructuredLagrangian net(nn::StateEncoding(2, q, v, v), Key(0));
  const Tensor mass = row_hessian<1>(net)(q, v);
  BOOST_TEST(all(diagonal(cholesky(mass)) > 0).item<bool>());
  BOOST_TEST(close(row_hessian<1>(net)(q, 9 * v), mass, {1e-12}));
  BOOST_TEST(close(net(q + 2 * M_PI * tensor({1.0, -2.0, 0.0}), v), net(q, v), {.absolute = 1e-12}));
  BOOST_TEST(!close(net(q + 2 * M_PI * tensor({0.0, 0.0, 1.0}), v), net(q, v), {.absolute = 1e-3}));
}

BOOST_AUTO_TEST_CASE(the_convex_lagrangian_has_a_positive_mass_matrix_whatever_its_weights) {
  Index drawn = 0;
  const auto net = map_tensors(nn::ConvexLagrangian(nn::StateEncoding(3, 1), Key(0), {.hidden = {5}}),
                               [&](const Tensor& x) { return random::normal(Key(++drawn), x.shape()); });
  const Tensor q = random::normal(Key(20), {50, 3});
  const Tensor v = random::normal(Key(21), {50, 3});
  const Tensor mass = row_hessian<1>(net)(q, v);
  BOOST_TEST(all(diagonal(cholesky(mass)) > 0).item<bool>());
  BOOST_TEST(!close(row_hessian<1>(net)(q, 2 * v), mass, {1e-2}));
}

BOOST_AUTO_TEST_CASE(the_graph_lagrangian_is_local_and_the_same_all_round_a_ring) {
  const nn::GraphLagrangian net(nn::StateEncoding(1), Key(0));
  const Tensor q = random::normal(Key(1), {2, 7});
  const Tensor v = random::normal(Key(2), {2, 7});
  BOOST_TEST(close(net(roll(q, 3, 1), roll(v, 3, 1)), net(q, v), {1e-13}));
  BOOST_TEST(close(net(concatenate({q, q}, 1), concatenate({v, v}, 1)), 2 * net(q, v), {1e-13}));
  const Tensor first_site = select(select(row_hessian<1>(net)(q, v), 0, 0), 0, 0);
  BOOST_TEST(close(first_site != 0, minimum(arange(7), 7 - arange(7)) <= nn::GraphLagrangian::reach));
}

BOOST_FIXTURE_TEST_CASE(a_saved_lagrangian_keeps_its_scales, Scratch) {
  const Tensor q = 4 + random::normal(Key(1), {9, 2});
  const Tensor field = ones({9, 1});
  const nn::BlackBoxLagrangian net(nn::StateEncoding(1, q, 2 * q, 3 * q), Key(0),
                                   {.kinetic = 0.5, .context = 1});
  ModelFile file("test");
  net.save(file, "lnn");
  file.save(path("lnn.safetensors"));
  nn::BlackBoxLagrangian loaded;
  loaded.load(ModelFile::load(path("lnn.safetensors"), "test"), "lnn");
  BOOST_TEST(close(loaded(q, -q, field), net(q, -q, field)));
}
