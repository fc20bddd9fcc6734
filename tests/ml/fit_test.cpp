#include <filesystem>

#include <orrery/ml.hpp>
#include <orrery/ml/model_file.hpp>

#include "check.hpp"
#include "scratch.hpp"

using namespace orrery;

namespace {

Dataset wave(Index rows, std::uint64_t seed) {
  const Tensor x = random::uniform(Key(seed), {rows, 1}, -2, 2, float32);
  return {{"x", x}, {"y", sin(2 * x)}};
}

Tensor squared_error(const nn::Mlp& net, const Batch& batch) {
  return l2_loss(net(batch["x"], batch.key), batch["y"]);
}

nn::Mlp small_net(double dropout = 0) { return {{1, 24, 24, 1}, tanh, Key(1), {.dropout = dropout}}; }

}  // namespace

BOOST_AUTO_TEST_CASE(fit_finds_the_least_squares_line) {
  const Tensor x = random::normal(Key(0), {200, 3});
  const Tensor y = matmul(x, tensor({1.0, -2.0, 0.5})) + 0.3 * random::normal(Key(1), {200});
  Tensor slopes = zeros({3});
  const auto loss = [](const Tensor& w, const Batch& batch) {
    return l2_loss(matmul(batch["x"], w), batch["y"]);
  };
  fit(slopes, loss, {{"x", x}, {"y", y}}, Sgd{.rate = 0.2}, {.epochs = 100, .batch = 1000});
  BOOST_TEST(close(slopes, solve(matmul(transpose(x), x), matmul(transpose(x), y)), {.relative = 1e-10}));
}

BOOST_AUTO_TEST_CASE(a_network_learns_and_reports_each_epoch) {
  nn::Mlp net = small_net();
  Index epochs_reported = 0;
  const auto count = [&](const FitProgress& progress) {
    epochs_reported += progress.ends_epoch ? 1 : 0;
    return true;
  };
  const Dataset validation = wave(700, 2);
  const History history =
      fit(net, squared_error, wave(500, 1), AdamW{.rate = one_cycle(0.02)},
          {.epochs = 60, .batch = 32, .validation = validation, .clip_norm = 1, .on_progress = count});
  BOOST_TEST(history.finished);
  BOOST_TEST(history.steps == 60 * 16);
  BOOST_TEST(epochs_reported == 60);
  BOOST_TEST(history.validation_loss[history.best_epoch] < 1e-3);
  BOOST_TEST(close(squared_error(net, Batch{validation}), history.validation_loss[history.best_epoch],
                   {.relative = 1e-4}));
}

BOOST_AUTO_TEST_CASE(every_row_is_seen_once_an_epoch_and_the_short_batch_weighs_less) {
  Tensor seen = zeros({250});
  const auto loss = [](const Tensor& w, const Batch& batch) {
    return mean(astype(batch["row"], float64)) + sum(take(stop_gradient(w) - w, batch["row"]));
  };
  const History history =
      fit(seen, loss, {{"row", arange(250)}}, Sgd{.rate = 1.0}, {.epochs = 3, .batch = 120});
  BOOST_TEST(close(seen, 3));
  BOOST_TEST(close(tensor(history.train_loss), 124.5, {.relative = 1e-14}));
}

BOOST_AUTO_TEST_CASE(the_best_epoch_is_kept_and_patience_ends_the_run) {
  // Descent towards 0 halves w each epoch, and passes the validation target of 1/4 after the second.
  const auto loss = [](const Tensor& w, const Batch& batch) { return mean(square(w - batch["target"])); };
  FitOptions options{.epochs = 50, .validation = {{"target", tensor({0.25})}}, .patience = 3};
  Tensor w = scalar(1.0);
  const History history = fit(w, loss, {{"target", zeros({4})}}, Sgd{.rate = 0.25}, options);
  BOOST_TEST(history.best_epoch == 1);
  BOOST_TEST(history.steps == 5);
  BOOST_TEST(w.item() == 0.25);

  options.keep_best = false;
  w = scalar(1.0);
  fit(w, loss, {{"target", zeros({4})}}, Sgd{.rate = 0.25}, options);
  BOOST_TEST(w.item() == 1.0 / 32);
}

BOOST_AUTO_TEST_CASE(the_seed_decides_the_result_and_the_threads_do_not) {
  const auto trained = [](std::uint64_t seed, int threads) {
    set_threads(threads);
    nn::Mlp net({1, 64, 64, 1}, relu, Key(0), {.dropout = 0.1});
    fit(net, squared_error, wave(1024, 1), RmsProp{}, {.epochs = 2, .batch = 512, .seed = seed});
    set_threads(0);
    return ravel(net);
  };
  BOOST_TEST(close(trained(0, 1), trained(0, 2)));
  BOOST_TEST(!close(trained(0, 1), trained(1, 1)));
}

BOOST_FIXTURE_TEST_CASE(a_stopped_run_continues_bit_for_bit, Scratch) {
  const Dataset data = wave(100, 1);
  const Adam adam{.rate = cosine_decay(0.01)};
  FitOptions options{.epochs = 6, .batch = 16, .validation = wave(30, 2)};
  nn::Mlp unbroken = small_net(0.1);
  const History whole = fit(unbroken, squared_error, data, adam, options);

  options.checkpoint = path("run.safetensors");
  options.on_progress = [](const FitProgress& progress) { return progress.step < 14; };
  nn::Mlp stopped = small_net(0.1);
  BOOST_TEST(!fit(stopped, squared_error, data, adam, options).finished);

  Index first_report = 0;
  options.on_progress = [&](const FitProgress& progress) {
    first_report = first_report == 0 ? progress.step : first_report;
    return true;
  };
  nn::Mlp resumed = small_net(0.1);
  const History history = fit(resumed, squared_error, data, adam, options);
  BOOST_TEST(first_report > 14);
  BOOST_TEST(close(ravel(resumed), ravel(unbroken)));
  BOOST_TEST(history.train_loss == whole.train_loss);
  BOOST_TEST(history.validation_loss == whole.validation_loss);
}

BOOST_FIXTURE_TEST_CASE(a_callback_that_throws_loses_no_step, Scratch) {
  FitOptions options{.epochs = 6, .batch = 16, .checkpoint = path("run.safetensors")};
  options.on_progress = [](const FitProgress& progress) {
    return progress.ends_epoch ? throw Error("stop") : true;
  };
  nn::Mlp net = small_net();
  CHECK_THROWS_WITH(fit(net, squared_error, wave(100, 1), Adam{}, options), "stop");
  BOOST_TEST(ModelFile::load(options.checkpoint, "checkpoint").tensor("train_loss").size() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_checkpoint_of_version_1_continues, Scratch) {
  const Tensor x = reshape(astype(arange(40), float32), {40, 1}) / 16;
  const auto trained = [&](const FitOptions& options) {
    nn::Mlp net({1, 4, 1}, tanh, Key(1));
    fit(net, squared_error, {{"x", x}, {"y", x * x}}, Adam{.rate = 0.01}, options);
    return ravel(net);
  };
  FitOptions options{.epochs = 6, .batch = 16};
  const Tensor unbroken = trained(options);

  // It was stopped at step 9.
  options.checkpoint = path("run.safetensors");
  std::filesystem::copy_file(ORRERY_TESTS "/ml/version_1/checkpoint.safetensors", options.checkpoint);
  options.on_progress = [](const FitProgress& progress) { return progress.step > 9; };
  BOOST_TEST(close(trained(options), unbroken, {1e-4, 1e-5}));
}

BOOST_FIXTURE_TEST_CASE(a_checkpoint_of_another_run_is_refused_and_left_alone, Scratch) {
  const FitOptions options{.epochs = 1, .checkpoint = path("run.safetensors")};
  nn::Mlp net = small_net();
  fit(net, squared_error, wave(50, 1), Adam{}, options);
  const std::string before = contents(options.checkpoint);
  net = small_net();
  CHECK_THROWS_WITH(fit(net, squared_error, wave(50, 1), Adam{.rate = 0.5}, options),
                    "its optimiser is Adam(rate 0.001");
  CHECK_THROWS_WITH(fit(net, squared_error, wave(50, 2), Adam{}, options), "its data is");
  net.activation = relu;
  CHECK_THROWS_WITH(fit(net, squared_error, wave(50, 1), Adam{}, options), "its loss before training");
  BOOST_TEST(contents(options.checkpoint) == before);
}

BOOST_FIXTURE_TEST_CASE(a_loss_that_is_not_finite_stops_training_and_spares_the_checkpoint, Scratch) {
  // w climbs by 1 a step, and the loss is NaN once it passes 5.5: in the middle of the second epoch.
  const auto loss = [](const Tensor& w, const Batch&) { return 0 * sqrt(5.5 - stop_gradient(w)) - w; };
  const FitOptions options{
      .epochs = 9, .batch = 1, .checkpoint = path("run.safetensors"), .checkpoint_seconds = 0};
  Tensor w = scalar(0.0);
  CHECK_THROWS_WITH(fit(w, loss, {{"x", zeros({4})}}, Sgd{.rate = 1.0}, options),
                    "step 7 of 36, in epoch 2: the loss is");
  BOOST_TEST(w.item() == 0);
  BOOST_TEST(ModelFile::load(options.checkpoint, "checkpoint").tensor("state.weights.0").item() == 6);

  // Continuing from the middle of an epoch meets the same fault at the same step.
  CHECK_THROWS_WITH(fit(w, loss, {{"x", zeros({4})}}, Sgd{.rate = 1.0}, options), "step 7 of 36");
}

BOOST_FIXTURE_TEST_CASE(each_epoch_gets_its_own_rows_also_after_a_stop, Scratch) {
  const auto rows = [](Index epoch) {
    return Dataset{{"x", pow(10.0, full({4}, static_cast<double>(epoch)))}};
  };
  const auto loss = [](const Tensor& w, const Batch& batch) { return -w * sum(batch["x"]); };
  FitOptions options{.epochs = 3, .batch = 2, .checkpoint = path("run.safetensors")};
  options.on_progress = [](const FitProgress& progress) { return progress.step < 4; };
  Tensor w = scalar(0.0);
  BOOST_TEST(!fit(w, loss, rows, Sgd{.rate = 1.0}, options).finished);
  w = scalar(0.0);
  BOOST_TEST(fit(w, loss, rows, Sgd{.rate = 1.0}, options).finished);
  BOOST_TEST(close(w, 444, {.relative = 1e-14}));

  const auto growing = [](Index epoch) { return Dataset{{"x", ones({4 + epoch})}}; };
  CHECK_THROWS_WITH(fit(w, loss, growing, Sgd{}), "epoch 1 has 5 rows");
}

BOOST_FIXTURE_TEST_CASE(the_clock_hurries_the_schedule_and_ends_the_run, Scratch) {
  // The rate is the share of the schedule that has passed, and w adds up the rates.
  const Schedule share("share", [](const Tensor& step, Index steps) { return step / steps; });
  const auto loss = [](const Tensor& w, const Batch&) { return -w; };
  const FitOptions options{
      .epochs = 1'000'000'000, .batch = 1, .seconds = 0.3, .checkpoint = path("run.safetensors")};
  Tensor w = scalar(0.0);
  const History history = fit(w, loss, {{"x", zeros({1000})}}, Sgd{.rate = share}, options);
  BOOST_TEST(history.finished);
  const auto steps = static_cast<double>(history.steps);
  BOOST_TEST(w.item() >= 1e3 * steps * (steps - 1) / 2e12);

  Tensor again = scalar(0.0);
  BOOST_TEST(fit(again, loss, {{"x", zeros({1000})}}, Sgd{.rate = share}, options).steps == history.steps);
  BOOST_TEST(again.item() == w.item());
}

BOOST_AUTO_TEST_CASE(a_bad_last_update_is_not_returned) {
  Tensor w = scalar(0.0);
  const auto loss = [](const Tensor& x, const Batch&) { return sqrt(x); };
  BOOST_CHECK_THROW(fit(w, loss, {{"x", zeros({1})}}, Sgd{}, {.epochs = 1}), TrainingDiverged);
  BOOST_TEST(w.item() == 0);
}

BOOST_AUTO_TEST_CASE(impossible_settings_are_named) {
  nn::Mlp net = small_net();
  CHECK_THROWS_WITH(fit(net, squared_error, wave(0, 1), Adam{}), "training rows is 0");
  CHECK_THROWS_WITH(fit(net, squared_error, wave(9, 1), Adam{}, {.batch = 0}), "batch size is 0");
  CHECK_THROWS_WITH(fit(net, squared_error, wave(9, 1), Adam{.beta1 = 1}), "beta1 is 1");
  CHECK_THROWS_WITH(fit(net, squared_error, wave(9, 1), Adam{.rate = -1}), "learning rate is -1");
  CHECK_THROWS_WITH(fit(net, squared_error, {{"x", zeros({3, 1})}}, Adam{}), "no column 'y'");
}
