#include <orrery/core/io/safetensors.hpp>
#include <orrery/ml.hpp>

#include "check.hpp"

using namespace orrery;

BOOST_AUTO_TEST_CASE(optimisers_and_schedules_follow_pytorchs) {
  const io::Archive table = io::load_safetensors(ORRERY_TESTS "/ml/fixtures/torch_optimisers.safetensors");
  const std::map<std::string, Optimiser> optimisers{
      {"sgd", Sgd{.rate = 0.05}},
      {"momentum", Sgd{.rate = 0.02, .momentum = 0.9}},
      {"nesterov", Sgd{.rate = 0.02, .momentum = 0.9, .nesterov = true}},
      {"rmsprop", RmsProp{.rate = 0.05, .epsilon = 1e-3}},
      {"adam", Adam{.rate = 0.05, .epsilon = 1e-3}},
      {"adamw", AdamW{.rate = 0.05, .weight_decay = 0.3}},
      {"cosine", Sgd{.rate = cosine_decay(0.05, 0.01)}},
      {"exponential", Sgd{.rate = exponential_decay(0.05, 0.005)}},
      {"step", Sgd{.rate = step_decay(0.05, 0.5, 7)}},
  };
  const auto loss = [](const Tensor& w, const Batch&) { return mean(pow(w, 4) + sin(3 * w)); };
  for (const auto& [name, optimiser] : optimisers) {
    Tensor weights = tensor({1.5, -0.7, 0.01});
    fit(weights, loss, {{"unused", zeros({1})}}, optimiser, {.epochs = 25});
    BOOST_TEST_INFO(name);
    BOOST_TEST(close(weights, table.tensors.at(name), {.relative = 1e-12}));
  }
}

BOOST_AUTO_TEST_CASE(kron_solves_a_badly_conditioned_problem_that_adam_does_not) {
  const Tensor mixing = expand_dims(pow(0.01, linspace(0, 1, 12)), 1) * random::normal(Key(0), {12, 12});
  // The last input is always zero, so its weights get no gradient.
  const Tensor x = where(arange(12) < 11, matmul(random::normal(Key(1), {200, 12}), mixing), 0);
  const Dataset data{{"x", x}, {"y", matmul(x, random::normal(Key(2), {12, 5})) + 1}};
  const auto loss = [](const nn::Linear& layer, const Batch& batch) {
    return l2_loss(layer(batch["x"]), batch["y"]);
  };
  const auto reached = [&](const Optimiser& optimiser) {
    nn::Linear layer(12, 5, Key(3), nn::lecun_normal, float64);
    return fit(layer, loss, data, optimiser, {.epochs = 800, .batch = 200}).train_loss.back();
  };
  const Schedule rate = trapezoid(0.03, 0.02, 0.8);
  BOOST_TEST(reached(Kron{.rate = rate}) < 1e-2 * reached(Adam{.rate = rate}));
}

BOOST_AUTO_TEST_CASE(schedules_pass_through_their_landmarks) {
  const Tensor steps = tensor({0.0, 15.0, 30.0, 100.0});
  BOOST_TEST(close(one_cycle(1.0).at(steps, 100), tensor({0.04, 0.52, 1.0, 4e-6}), {.relative = 1e-10}));
  BOOST_TEST(close(with_warmup(20, 2.0).at(steps, 100), tensor({0.1, 1.6, 2.0, 2.0}), {.relative = 1e-15}));
  BOOST_TEST(
      close(trapezoid(2, 0.1, 0.8).at(steps, 100), tensor({0.2, 2.0, 1.75, 0.0}), {.relative = 1e-15}));
}

BOOST_AUTO_TEST_CASE(clipping_keeps_the_direction_or_the_bounds) {
  const Tensors gradients{tensor({3.0F}), tensor({{0.0F, -4.0F}})};
  BOOST_TEST(close(ravel(clip_by_norm(gradients, 1)), tensor({0.6, 0.0, -0.8}), {.relative = 2e-7}));
  BOOST_TEST(close(ravel(clip_by_norm(gradients, 6)), ravel(gradients)));
  BOOST_TEST(close(ravel(clip_by_value(gradients, 3.5)), tensor({3.0, 0.0, -3.5})));

  Tensor w = tensor({0.0, 0.0});
  const auto loss = [](const Tensor& x, const Batch&) { return sum(x * tensor({30.0, 40.0})); };
  fit(w, loss, {{"unused", zeros({1})}}, Sgd{.rate = 1.0}, {.epochs = 1, .clip_norm = 1});
  BOOST_TEST(close(w, tensor({-0.6, -0.8}), {.relative = 1e-15}));
}

BOOST_AUTO_TEST_CASE(integer_tensors_in_a_model_are_left_alone) {
  std::pair model(tensor({1.0, 2.0}), tensor({1}));
  const auto loss = [](const auto& m, const Batch&) { return sum(take(m.first, m.second)); };
  fit(model, loss, {{"unused", zeros({1})}}, AdamW{.rate = 0.5, .weight_decay = 0},
      {.epochs = 1, .clip_norm = 9});
  BOOST_TEST(close(model.first, tensor({1.0, 1.5}), {.relative = 1e-7}));
  BOOST_TEST((model.second.dtype() == int32));
}
