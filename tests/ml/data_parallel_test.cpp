// Run by mpirun, on three ranks. Each compares what they do together with what it does alone.

#include <orrery/core/ranks.hpp>
#include <orrery/ml.hpp>

#include "check.hpp"
#include "scratch.hpp"

using namespace orrery;

namespace {

// In batches of 32, the last has 3 rows, which leaves two ranks idle.
Dataset wave(Index rows = 99, std::uint64_t seed = 1) {
  const Tensor x = random::uniform(Key(seed), {rows, 1}, -2, 2, float32);
  return {{"x", x}, {"y", sin(2 * x)}};
}

struct Trained {
  nn::Mlp net{{1, 11, 10, 1}, tanh, Key(1), {.dropout = 0.2}};
  History history;
};

Trained train(const FitOptions& options, const Dataset& data = wave()) {
  const auto loss = [](const nn::Mlp& net, const Batch& batch) {
    return l2_loss(net(batch["x"], batch.key), batch["y"]);
  };
  Trained trained;
  trained.history = fit(trained.net, loss, data, Adam{.rate = one_cycle(0.02)}, options);
  return trained;
}

template <class Function>
auto alone(Function function) {
  const ranks::Alone by_itself;
  return function();
}

template <class Tree>
bool ranks_agree_on(const Tree& tree) {
  const std::vector<double> values = ravel(tree).to_vector();
  return ranks::agree({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
}

}  // namespace

BOOST_AUTO_TEST_CASE(ranks_follow_the_loss_curve_of_one_even_with_dropout) {
  BOOST_TEST_REQUIRE(ranks::count() == 3);
  const FitOptions options{.epochs = 20, .batch = 32, .validation = wave(700, 2), .clip_norm = 0.5};
  const Trained shared = train(options);
  const Trained single = alone([&] { return train(options); });
  BOOST_TEST(close(tensor(shared.history.train_loss), tensor(single.history.train_loss), {.relative = 1e-5}));
  BOOST_TEST(close(tensor(shared.history.validation_loss), tensor(single.history.validation_loss),
                   {.relative = 1e-5}));
  BOOST_TEST(close(ravel(shared.net), ravel(single.net), {.absolute = 1e-4}));
  BOOST_TEST(ranks_agree_on(shared.net));
}

BOOST_AUTO_TEST_CASE(assigned_statistics_are_the_mean_over_all_rows) {
  using Model = std::array<Tensor, 3>;  // A weight, the last batch's mean, and a count of steps.
  const auto loss = [](Model& model, const Batch& batch) {
    model[1] = mean(astype(batch["x"], float64));
    model[2] = model[2] + 1;
    return l2_loss(model[0] * astype(batch["x"], float64), batch["y"]);
  };
  Model model{zeros({}), zeros({}), zeros({}, int64)};
  const Dataset data = wave(50);
  fit(model, loss, data, Sgd{}, {.epochs = 4});
  BOOST_TEST(close(model[1], mean(astype(data["x"], float64)), {.relative = 1e-12}));
  BOOST_TEST(model[2].item() == 4);
}

BOOST_FIXTURE_TEST_CASE(one_rank_stops_all_and_the_first_keeps_the_checkpoint, Scratch) {
  FitOptions options{.epochs = 6, .batch = 32, .checkpoint = path("run.safetensors")};
  options.on_progress = [](const FitProgress& progress) { return ranks::rank() != 2 || progress.step < 8; };
  BOOST_TEST(train(options).history.steps == 8);
  BOOST_TEST(std::filesystem::exists(options.checkpoint) == ranks::is_first());
  options.on_progress = {};
  BOOST_TEST(close(ravel(train(options).net), ravel(train({.epochs = 6, .batch = 32}).net),
                   {.relative = 0, .absolute = 0}));
}

BOOST_AUTO_TEST_CASE(they_keep_one_clock) {
  BOOST_TEST(
      ranks_agree_on(train({.epochs = 1'000'000, .batch = 32, .seconds = 0.1 * (1 + ranks::rank())}).net));
}

BOOST_AUTO_TEST_CASE(different_runs_are_refused) {
  BOOST_CHECK_THROW(train({.epochs = 1}, wave(99, ranks::rank())), Error);
}
