// `fit` on the GPU against the CPU, for the three kinds of model.

#include <thread>

#include <orrery/ml.hpp>
#include <orrery/ml/flows/flow.hpp>
#include <orrery/physics/euler_lagrange.hpp>

#include "cuda/support.hpp"
#include "scratch.hpp"

using namespace orrery;
using namespace orrery::testing;

namespace {

Dataset table(Index rows, std::uint64_t seed = 0) {
  const Tensor x = random::normal(Key(seed), {rows, 4}, float32);
  return {{"x", x}, {"y", sin(slice(x, 1, 0, 2))}};
}

Tensor regression_loss(const nn::Mlp& net, const Batch& batch) {
  return l2_loss(net(batch["x"], batch.key), batch["y"]);
}

// Adam would magnify the rounding of gradients that are zero in truth.
Sgd descent(double rate) { return {.rate = rate, .momentum = 0.5}; }

template <class Model, class Loss>
void check_fit(const Model& start, const Loss& loss, const Dataset& data, const Optimiser& method) {
  Model on_cpu = start;
  Model trained = start;
  FitOptions options{.epochs = 2, .batch = data.rows() / 3, .clip_norm = 5};
  const History expected = fit(on_cpu, loss, data, method, options);
  options.device = Device::cuda;
  const History history = fit(trained, loss, data, method, options);
  BOOST_TEST((device_of(trained) == Device::cpu));
  BOOST_TEST(close(tensor(history.train_loss), tensor(expected.train_loss), {.relative = 1e-4}));
  const Tensor change = ravel(on_cpu) - ravel(start);
  BOOST_TEST_REQUIRE(max(abs(change)).item() > 1e-3);
  BOOST_TEST(close(ravel(trained) - ravel(start), change, {.absolute = 1e-3 * max(abs(change)).item()}));
}

struct Regression : Gpu, Scratch {
  const nn::Mlp start{{4, 24, 2}, relu, Key(0), {.dropout = 0.2}};

  History train(nn::Mlp& net, const TrainingData& data, Device device, FitOptions options = {}) const {
    options.epochs = 4;
    options.batch = 32;
    options.device = device;
    return fit(net, regression_loss, data, Adam{.rate = 1e-2}, options);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(training, Gpu)

BOOST_AUTO_TEST_CASE(a_classifier_with_dropout) {
  const auto loss = [](const nn::Mlp& net, const Batch& batch) {
    return binary_cross_entropy_with_logits(net(batch["x"], batch.key),
                                            astype(slice(batch["y"], 1, 0, 1) > 0, float32));
  };
  check_fit(nn::Mlp({4, 48, 48, 48, 1}, relu, Key(0), {.dropout = 0.2}), loss, table(3 * 128), descent(0.05));
}

BOOST_AUTO_TEST_CASE(a_lagrangian_network) {
  cuda::set_settings({.largest_fused_product = 1 << 14});
  const auto loss = [](const nn::Mlp& net, const Batch& batch) {
    const auto lagrangian = [&](const Tensor& q, const Tensor& v) {
      return net(concatenate({q, v}, 1)) + sum(v * v, 1, keep_dims);
    };
    return l2_loss(physics::accelerations(lagrangian, slice(batch["x"], 1, 0, 2), slice(batch["x"], 1, 2)),
                   batch["y"]);
  };
  check_fit(nn::Mlp({4, 32, 32, 1}, softplus, Key(0)), loss, table(3 * 40), descent(0.05));
}

BOOST_AUTO_TEST_CASE(a_spline_flow_with_batch_norm) {
  const flows::Flow flow(std::vector(4, flows::Support::real()), Key(0),
                         {.context = 2,
                          .transforms = 2,
                          .network = {.hidden = 20, .blocks = 1, .batch_norm = true, .activation = nn::elu}});
  const auto loss = [](flows::Flow& model, const Batch& batch) {
    return model.loss(batch["x"], batch["y"], batch.key);
  };
  check_fit(flow, loss, table(3 * 40), descent(0.01));

  const Tensor context = table(1)["y"];
  const auto draw =
      compile([](const flows::Flow& model, const Tensor& seen) { return model.sample(Key(1), 50, seen); });
  BOOST_TEST(all_close({draw(on_gpu(flow), context)}, {draw(flow, context)}, 1e-4));
}

// The kinds of layer and the optimiser of `gw train`.
BOOST_AUTO_TEST_CASE(a_whitened_flow_with_an_embedding_under_kron) {
  const flows::Flow flow({flows::Support::real(), flows::Support::real()}, Key(0),
                         {.context = 4,
                          .embedding = 6,
                          .transforms = 1,
                          .warp = {.kind = flows::Warp::Kind::both, .bins = 4},
                          .network = {.hidden = 6, .blocks = 0, .gated = false, .activation = relu},
                          .embedding_network = nn::ResidualOptions{.hidden = 6, .blocks = 0},
                          .whiten = true,
                          .tails = {.share = 0.03, .width = 1.8}});
  const auto loss = [](flows::Flow& model, const Batch& batch) {
    return model.loss(batch["y"], batch["x"], batch.key);
  };
  check_fit(flow, loss, table(3 * 40), Kron{.rate = 2e-3});
}

BOOST_FIXTURE_TEST_CASE(data_goes_up_once_and_the_host_seldom_waits, Regression) {
  const Dataset data = table(32 * 50);
  nn::Mlp net = on_gpu(start);
  train(net, data, Device::cpu);
  BOOST_TEST((device_of(net) == Device::cuda));
  if (meters == nullptr) return;
  const StandInMeters before = *meters;
  train(net, data, Device::cpu);
  // The rows, their order for each epoch, and some constants.
  BOOST_TEST(meters->bytes_uploaded - before.bytes_uploaded < 32U * 50 * (6 * 4 + 4 * 8) + 4000);
  BOOST_TEST(meters->replays - before.replays >= 180);
  BOOST_TEST(meters->waits - before.waits < 100);
}

BOOST_FIXTURE_TEST_CASE(the_next_epoch_is_made_while_this_one_runs, Regression) {
  std::vector<std::thread::id> makers;
  const auto simulate = [&](Index epoch) {
    makers.push_back(std::this_thread::get_id());
    return table(32 * 50, epoch);
  };
  nn::Mlp on_cpu = start;
  nn::Mlp net = start;
  const History history = train(net, simulate, Device::cuda);
  BOOST_TEST(makers.size() == 4U);
  BOOST_TEST(std::ranges::count(makers, std::this_thread::get_id()) == 1);
  BOOST_TEST(close(tensor(history.train_loss), tensor(train(on_cpu, simulate, Device::cpu).train_loss),
                   {.relative = 1e-3}));
}

BOOST_FIXTURE_TEST_CASE(a_checkpoint_moves_between_devices_and_outlives_a_lack_of_memory, Regression) {
  const Dataset data = table(32 * 50);
  FitOptions options{.validation = table(40, 1)};
  nn::Mlp whole = start;
  const History expected = train(whole, data, Device::cpu, options);

  options.checkpoint = path("run.safetensors");
  options.on_progress = [](const FitProgress& progress) { return !progress.ends_epoch; };
  nn::Mlp net;
  History history;
  for (const Device device : {Device::cuda, Device::cpu, Device::cuda, Device::cpu}) {
    history = train(net = start, data, device, options);
    if (history.finished) break;
    const std::string saved = contents(options.checkpoint);
    if (meters == nullptr) continue;
    const std::size_t capacity = std::exchange(meters->capacity, 0);
    // This empties the pool.
    CHECK_THROWS_WITH(on_gpu(arange(1 << 22)), "out of GPU memory");
    CHECK_THROWS_WITH(train(net = start, data, Device::cuda, options), "out of GPU memory");
    meters->capacity = capacity;
    BOOST_TEST((contents(options.checkpoint) == saved));
  }
  BOOST_TEST(history.finished);
  BOOST_TEST(close(tensor(history.validation_loss), tensor(expected.validation_loss), {.relative = 1e-2}));
}

BOOST_FIXTURE_TEST_CASE(divergence_is_noticed, Regression) {
  Dataset data = table(32 * 50);
  data.set("y", where(data["y"] > 0.9999, std::numeric_limits<double>::infinity(), data["y"]));
  nn::Mlp net = start;
  BOOST_CHECK_THROW(train(net, data, Device::cuda), TrainingDiverged);
  BOOST_TEST(close(ravel(net), ravel(start)));
}

BOOST_AUTO_TEST_SUITE_END()
