#include "bench/workloads.hpp"

#include <orrery/ml.hpp>
#include <orrery/ml/flows/flow.hpp>
#include <orrery/physics/euler_lagrange.hpp>

#include "bench/time_fit.hpp"

namespace orrery::app::bench {
namespace {

constexpr Index batches = 32;
constexpr Index inference_rows = 1'000'000;

nn::Mlp network(Index width, Index layers, Index outputs, nn::Activation activation, const Key& key,
                double dropout = 0) {
  std::vector<Index> widths(layers + 2, width);
  widths.front() = 4;
  widths.back() = outputs;
  return {widths, activation, key.fold("weights"), {.dropout = dropout, .init = nn::he_normal}};
}

Tensor inputs(const Key& key, Index rows) { return random::normal(key.fold("inputs"), {rows, 4}, float32); }

void time_inference(const nn::Mlp& net, nn::Activation head, const Key& key, Sampler& sampler) {
  const Tensor x = to(inputs(key, inference_rows), sampler.device());
  const nn::Mlp there = to(net, sampler.device());
  const auto predict = compile([&](const nn::Mlp& model, const Tensor& rows) { return head(model(rows)); });
  sampler.repeat(1, [&] { predict(there, x); });
}

Workload classifier(const std::string& name, Index width, Index layers, Index batch) {
  const auto net = [=](const Key& key) { return network(width, layers, 1, relu, key, 0.2); };
  const auto train = [=](const Key& key, Sampler& sampler) {
    const Tensor x = inputs(key, batches * batch);
    const Dataset data{{"x", x}, {"y", astype(slice(x, 1, 0, 1) * slice(x, 1, 1, 2) > 0, float32)}};
    const auto loss = [](const nn::Mlp& model, const Batch& rows) {
      return binary_cross_entropy_with_logits(model(rows["x"], rows.key), rows["y"]);
    };
    time_fit(net(key), loss, data, RmsProp{.rate = learning_rate}, sampler, batches);
  };
  return {name, train,
          [=](const Key& key, Sampler& sampler) { time_inference(net(key), sigmoid, key, sampler); }};
}

Dataset smooth_targets(const Key& key, Index batch) {
  const Tensor x = inputs(key, batches * batch);
  return {{"x", x}, {"y", sin(slice(x, 1, 0, 2)) * slice(x, 1, 2, 4)}};
}

Workload regressor(const std::string& name, Index width, Index layers, Index batch) {
  const auto net = [=](const Key& key) { return network(width, layers, 2, relu, key); };
  const auto train = [=](const Key& key, Sampler& sampler) {
    const auto loss = [](const nn::Mlp& model, const Batch& rows) {
      return l1_loss(model(rows["x"]), rows["y"]);
    };
    time_fit(net(key), loss, smooth_targets(key, batch), Adam{.rate = learning_rate}, sampler, batches);
  };
  return {name, train,
          [=](const Key& key, Sampler& sampler) { time_inference(net(key), nn::identity, key, sampler); }};
}

// A state is (q1, q2, v1, v2).
Tensor accelerations(const nn::Mlp& net, const Tensor& states) {
  const auto lagrangian = [&](const Tensor& q, const Tensor& v) { return net(concatenate({q, v}, 1)); };
  return physics::accelerations(lagrangian, slice(states, 1, 0, 2), slice(states, 1, 2, 4));
}

Workload lagrangian(const std::string& name, Index width, Index layers, Index batch) {
  const auto net = [=](const Key& key) { return network(width, layers, 1, softplus, key); };
  const auto train = [=](const Key& key, Sampler& sampler) {
    const auto loss = [](const nn::Mlp& model, const Batch& rows) {
      return l1_loss(accelerations(model, rows["x"]), rows["y"]);
    };
    time_fit(net(key), loss, smooth_targets(key, batch), Adam{.rate = learning_rate}, sampler, batches);
  };
  // A rollout: each state depends on the last acceleration.
  const auto infer = [=](const Key& key, Sampler& sampler) {
    constexpr Index steps = 100;
    const auto advance = compile([model = to(net(key), sampler.device())](Tensor& state) {
      state += 1e-6 * concatenate({slice(state, 1, 2, 4), accelerations(model, state)}, 1);
    });
    sampler.repeat(steps, [&] {
      Tensor state = inputs(key, 1);
      for (Index step = 0; step < steps; ++step) advance(state);
    });
  };
  return {name, train, infer};
}

// `steps` is the number of batches in an epoch.
Workload spline_flow(const std::string& name, Index transforms, Index blocks, Index hidden, Index steps) {
  constexpr Index parameters = 15;
  constexpr Index features = 400;
  const auto make = [=](const Key& key) {
    return flows::Flow(
        std::vector(parameters, flows::Support::real()), key.fold("weights"),
        {.context = features,
         .transforms = transforms,
         .warp = {.bound = 1},
         .network = {.hidden = hidden, .blocks = blocks, .batch_norm = true, .activation = nn::elu}});
  };
  const auto train = [=](const Key& key, Sampler& sampler) {
    const Dataset data{{"x", 0.5 * random::normal(key.fold("x"), {512 * steps, parameters}, float32)},
                       {"context", random::normal(key.fold("context"), {512 * steps, features}, float32)}};
    const auto loss = [](flows::Flow& flow, const Batch& rows) {
      return flow.loss(rows["x"], rows["context"], rows.key);
    };
    time_fit(make(key), loss, data, Adam{.rate = learning_rate}, sampler, steps);
  };
  const auto infer = [=](const Key& key, Sampler& sampler) {
    const flows::Flow model = to(make(key), sampler.device());
    const Tensor context = random::normal(key.fold("context"), {1, features}, float32);
    const auto draw = compile([](const flows::Flow& flow, const Key& noise, const Tensor& seen) {
      return flow.sample(noise, 10'000, seen);
    });
    sampler.repeat(1, [&] { draw(model, key, context); });
  };
  return {name, train, infer};
}

}  // namespace

std::vector<Workload> workloads() {
  return {classifier("mlp48", 48, 6, 128),         regressor("mlp500", 500, 5, 32),
          lagrangian("lnn128", 128, 3, 256),       lagrangian("lnn500", 500, 5, 32),
          spline_flow("flow_small", 8, 2, 128, 8), spline_flow("flow_paper", 15, 10, 512, 1)};
}

}  // namespace orrery::app::bench
