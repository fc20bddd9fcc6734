#include <cmath>

#include <orrery/ml.hpp>
#include <orrery/ml/model_file.hpp>
#include <orrery/ml/torch.hpp>

#include "check.hpp"
#include "scratch.hpp"

using namespace orrery;

BOOST_AUTO_TEST_CASE(the_papers_network_has_its_parameter_count) {
  BOOST_TEST(count_parameters(nn::Mlp({4, 48, 48, 48, 48, 48, 48, 1}, relu, Key(0))) == 12'049);
}

BOOST_AUTO_TEST_CASE(a_network_is_differentiable_in_weights_and_inputs) {
  for (const char* name : {"tanh", "softplus", "silu", "gelu", "elu", "squareplus"}) {
    const nn::Mlp net({2, 3, 2}, nn::activation_named(name), Key(0), {.dtype = float64});
    const auto apply = [](const nn::Mlp& model, const Tensor& x) { return model(x); };
    BOOST_TEST_INFO(name);
    BOOST_TEST(check_derivatives(apply, std::tuple(net, random::normal(Key(1), {3, 2})), {.order = 2}));
  }
}

BOOST_AUTO_TEST_CASE(initialisers_have_their_variances) {
  const std::vector<std::pair<nn::Initialiser, double>> cases{{nn::he_normal, 2.0 / 300},
                                                              {nn::he_uniform, 2.0 / 300},
                                                              {nn::glorot_normal, 2.0 / 500},
                                                              {nn::glorot_uniform, 2.0 / 500},
                                                              {nn::lecun_normal, 1.0 / 300}};
  for (const auto& [init, variance] : cases) {
    const Tensor weights = init(Key(3), 300, 200, float32);
    BOOST_TEST(close(mean(weights), 0, {.absolute = 4 * std::sqrt(variance / 60'000)}));
    BOOST_TEST(close(var(weights), variance, {.relative = 0.025}));
  }
}

BOOST_AUTO_TEST_CASE(dropout_keeps_the_mean_and_differs_between_steps_and_layers) {
  const Tensor dropped = nn::dropout(ones({100'000}), 0.2, Key(0));
  BOOST_TEST(close(mean(dropped == 0), 0.2, {.absolute = 0.005}));
  BOOST_TEST(close(max(dropped), 1.25));
  BOOST_TEST(close(nn::dropout(ones({5}), 0.2, std::nullopt), 1));

  // With identity weights, a unit survives two independent masks a quarter of the time, and two equal ones
  // half.
  nn::Mlp net({50, 50, 50, 50}, nn::identity, Key(0), {.dropout = 0.5});
  for (nn::Linear& layer : net.layers) layer.weight = eye(50, float32);
  const auto run = [&](const Tensor& step) { return net(ones({200, 50}), Key(0).fold(step)); };
  const auto compiled = compile(run);
  BOOST_TEST(close(mean(compiled(scalar(0)) > 0), 0.25, {.absolute = 0.02}));
  BOOST_TEST(close(compiled(scalar(1)), run(scalar(1))));
  BOOST_TEST(!close(compiled(scalar(1)), compiled(scalar(0))));
}

BOOST_AUTO_TEST_CASE(a_compiled_function_tells_networks_apart_by_their_settings) {
  const auto apply = compile([](const nn::Mlp& net, const Tensor& x) { return net(x); });
  const Tensor x = random::normal(Key(0), {5, 2});
  for (const nn::Activation activation : {nn::silu, nn::elu}) {
    const nn::Mlp net({2, 4, 1}, activation, Key(0));
    BOOST_TEST(close(apply(net, x), net(x), {.absolute = 1e-6}));
  }
}

BOOST_AUTO_TEST_CASE(cross_entropy_survives_extreme_logits) {
  const auto [value, slope] = value_and_grad(binary_cross_entropy_with_logits)(scalar(-800.0), scalar(1.0));
  BOOST_TEST(value.item() == 800);
  BOOST_TEST(slope.item() == -1);
  BOOST_TEST(
      close(binary_cross_entropy_with_logits(scalar(40.0), scalar(1.0)), std::exp(-40), {.relative = 1e-14}));
  const Tensor logits = tensor({{0.0, -HUGE_VAL, std::log(3.0)}});
  BOOST_TEST(close(cross_entropy_with_logits(logits, tensor({2})), std::log(4.0 / 3), {.relative = 1e-14}));
  BOOST_TEST(close(cross_entropy_with_logits(logits, tensor({{1.0, 0.0, 0.0}})), std::log(4.0),
                   {.relative = 1e-14}));
  CHECK_THROWS_WITH(cross_entropy_with_logits(logits, tensor({-1})), "out of range");
}

BOOST_AUTO_TEST_CASE(losses_are_means_and_refuse_to_broadcast) {
  BOOST_TEST(l1_loss(tensor({1.0, -2.0}), tensor({0.0, 2.0})).item() == 2.5);
  BOOST_TEST(l2_loss(tensor({1.0, -2.0}), tensor({0.0, 2.0})).item() == 8.5);
  CHECK_THROWS_WITH(l2_loss(zeros({4, 1}), zeros({4})), "the predictions are [4, 1] and the targets [4]");
}

BOOST_AUTO_TEST_CASE(splits_and_batches_are_seeded_partitions) {
  const Dataset data{{"row", arange(103)}, {"twice", 2 * arange(103)}};
  const auto counts = [](const Tensors& rows) { return sum(one_hot(concatenate(rows), 103), 0); };
  const Split split = random_split(data, 0.25, Key(1));
  BOOST_TEST(split.held_out.rows() == 26);
  BOOST_TEST(close(counts({split.train["row"], split.held_out["row"]}), 1));
  BOOST_TEST(close(split.train["twice"], 2 * split.train["row"]));
  BOOST_TEST(close(random_split(data, 0.25, Key(1)).train["row"], split.train["row"]));
  BOOST_TEST(!close(random_split(data, 0.25, Key(2)).train["row"], split.train["row"]));

  Tensors rows;
  for (const Dataset& batch : shuffled_batches(data, 50, Key(1))) rows.push_back(batch["row"]);
  BOOST_TEST(rows.back().size() == 3);
  BOOST_TEST(close(counts(rows), 1));
  CHECK_THROWS_WITH((Dataset{{"x", zeros({3})}, {"y", zeros({4})}}), "'y' has 4 rows, but 'x' has 3");
}

BOOST_AUTO_TEST_CASE(metrics_match_a_worked_example) {
  const Tensor scores = tensor({0.9, 0.8, 0.4, 0.6, 0.4, 0.1, 0.7});
  const Tensor labels = tensor({1, 1, 1, 0, 0, 0, 0});
  const Confusion counts = confusion(scores, labels);
  BOOST_TEST(counts.accuracy() == 4.0 / 7);
  BOOST_TEST(counts.precision() == 0.5);
  BOOST_TEST(counts.recall() == 2.0 / 3);
  BOOST_TEST(counts.f1() == 4.0 / 7);
  BOOST_TEST(roc_auc(scores, labels) == 9.5 / 12);
  BOOST_TEST(close(scalar(brier_score(scores, labels)), 1.43 / 7, {.relative = 1e-14}));
  BOOST_TEST(accuracy(tensor({{1.0, 2.0}, {3.0, 0.0}}), tensor({1, 1})) == 0.5);
  BOOST_TEST(std::isnan(confusion(zeros({2}), ones({2})).precision()));
  CHECK_THROWS_WITH(confusion(scores, scores), "case 0");
}

BOOST_FIXTURE_TEST_CASE(a_saved_network_comes_back_whole, Scratch) {
  const nn::Mlp net({3, 5, 2}, nn::silu, Key(4), {.dropout = 0.25});
  ModelFile file("test");
  file.add_mlp("net", net);
  file.save(path("net.safetensors"));
  const nn::Mlp loaded = ModelFile::load(path("net.safetensors"), "test").read_mlp("net");
  const Tensor x = random::normal(Key(0), {4, 3});
  BOOST_TEST(close(loaded(x, Key(1)), net(x, Key(1))));
  CHECK_THROWS_WITH(ModelFile::load(path("net.safetensors"), "flow"),
                    "net.safetensors: its kind is 'test', not 'flow'");
  file.set("orrery.format", "2");
  file.save(path("net.safetensors"));
  CHECK_THROWS_WITH(ModelFile::load(path("net.safetensors"), "test"), "its format is version 2");

  save_weights(path("weights.safetensors"), net);
  nn::Mlp other({3, 5, 2}, nn::silu, Key(5));
  load_weights(path("weights.safetensors"), other);
  BOOST_TEST(close(other(x), net(x)));
  nn::Mlp wider({3, 6, 2}, nn::silu, Key(5));
  CHECK_THROWS_WITH(load_weights(path("weights.safetensors"), wider), "'layers.0.weight' is float32[3, 5]");
}

BOOST_FIXTURE_TEST_CASE(pytorchs_network_gives_pytorchs_values_and_goes_back, Scratch) {
  const std::string stored = ORRERY_TESTS "/io/fixtures/torch_mlp";
  io::Archive values = io::load_safetensors(stored + "_values.safetensors");
  const nn::Mlp net = load_torch_mlp(stored + ".safetensors", tanh);
  BOOST_TEST(close(net(values.tensors["x"]), values.tensors["y"], {.absolute = 1e-6}));

  const std::string file = path("net.safetensors");
  save_torch_mlp(file, net);
  io::Archive ours = io::load_safetensors(file);
  for (const auto& [name, theirs] : io::load_safetensors(stored + ".safetensors").tensors)
    BOOST_TEST(close(ours.tensors.at(name), theirs), name);

  io::save_safetensors(file, {{{"in.weight", ones({2, 3})}, {"hidden.weight", ones({4, 2})}}});
  BOOST_TEST(load_torch_mlp(file, relu, {"in", "hidden"}).widths() == (std::vector<Index>{3, 2, 4}));
  CHECK_THROWS_WITH(load_torch_mlp(file, relu), "net.safetensors: the order of its layers hidden, in");
  CHECK_THROWS_WITH(load_torch_mlp(file, relu, {"hidden", "in"}), "'in' takes 3 inputs");
  CHECK_THROWS_WITH(load_torch_mlp(file, relu, {"in"}), "no place for its 'hidden.weight'");
}
