// Programs of other shapes and kinds than the studies', as a user would write them. They guard against a
// compiler that is fast only on what it was tuned on. tests/peers/peer_programs.py has their twins.

#include <orrery/core.hpp>
#include <orrery/ml.hpp>
#include <orrery/physics/euler_lagrange.hpp>
#include <orrery/physics/integrators.hpp>

#include "bench/time_fit.hpp"
#include "bench/workloads.hpp"

namespace orrery::app::bench {
namespace {

using Networks = std::vector<nn::Mlp>;
using Predict = Tensor (*)(const Networks&, const Tensor&);

// Adam lowers the mean square of `predict(networks, x) - y`, on random x and y.
struct Program {
  std::string name;
  Predict predict;
  std::vector<Index> widths;
  nn::Activation activation;
  Index batch;
  Index inputs = widths.front();
  Index outputs = widths.back();
  Index networks = 1;
  Dtype dtype = float32;

  void operator()(const Key& key, Sampler& sampler) const {
    constexpr Index steps = 8;
    Networks model;
    for (Index i = 0; i < networks; ++i)
      model.emplace_back(widths, activation, key.fold(i), nn::MlpOptions{.dtype = dtype});
    const Dataset data{{"x", random::normal(key.fold("x"), {steps * batch, inputs}, dtype)},
                       {"y", random::normal(key.fold("y"), {steps * batch, outputs}, dtype)}};
    const auto loss = [&](const Networks& nets, const Batch& rows) {
      return mean(square(predict(nets, rows["x"]) - rows["y"]));
    };
    time_fit(model, loss, data, Adam{.rate = learning_rate}, sampler, steps);
  }
};

Tensor plain(const Networks& nets, const Tensor& x) { return nets[0](x); }

// The left side of Poisson's equation.
Tensor laplacian(const Networks& nets, const Tensor& x) {
  return sum(sum(row_hessian(nets[0])(x) * eye(2, x.dtype()), 2), 1, keep_dims);
}

Tensor accelerations(const Networks& nets, const Tensor& x) {
  const auto lagrangian = [&](const Tensor& q, const Tensor& v) {
    return nets[0](concatenate({q, v}, 1)) + sum(v * v, 1, keep_dims);
  };
  return physics::accelerations(lagrangian, slice(x, 1, 0, 6), slice(x, 1, 6));
}

Tensor rollout(const Networks& nets, const Tensor& x) {
  Tensor y = x;
  for (int step = 0; step < 200; ++step)
    y = physics::Rk4{}([&](double, const Tensor& at) { return nets[0](at); }, 0.0, y, 0.01);
  return y;
}

// Of affine couplings (Dinh et al. 2017), up to a constant.
Tensor log_density(const Networks& nets, const Tensor& x) {
  Tensor kept = slice(x, 1, 0, 1);
  Tensor moved = slice(x, 1, 1, 2);
  Tensor log_det = zeros_like(kept);
  for (const nn::Mlp& net : nets) {
    const Tensor out = net(kept);
    const Tensor log_scale = tanh(slice(out, 1, 0, 1));
    moved = std::exchange(kept, moved * exp(log_scale) + slice(out, 1, 1, 2));
    log_det += log_scale;
  }
  return log_det - 0.5 * (kept * kept + moved * moved);
}

// Ziyin et al. 2020.
Tensor snake(const Tensor& input) {
  static const Elementwise op{.name = "snake",
                              .value = [](const Tensor& x) { return x + square(sin(x)); },
                              .slope = [](const Tensor& x, const Tensor&) { return 1 + sin(2 * x); }};
  return op(input);
}

}  // namespace

std::vector<Workload> programs() {
  const std::vector<Program> all{{"odd_widths", plain, {5, 37, 301, 301, 3}, tanh, 7},
                                 {"one_row", plain, {16, 64, 64, 4}, nn::silu, 1},
                                 {.name = "float64",
                                  .predict = plain,
                                  .widths = {8, 96, 96, 96, 1},
                                  .activation = nn::silu,
                                  .batch = 4096,
                                  .dtype = float64},
                                 {"pinn", laplacian, {2, 50, 50, 50, 50, 1}, tanh, 1024},
                                 {.name = "lnn6",
                                  .predict = accelerations,
                                  .widths = {12, 64, 64, 1},
                                  .activation = softplus,
                                  .batch = 128,
                                  .outputs = 6},
                                 {"rk4", rollout, {2, 32, 2}, tanh, 64},
                                 {.name = "flow2d",
                                  .predict = log_density,
                                  .widths = {1, 64, 64, 2},
                                  .activation = relu,
                                  .batch = 512,
                                  .inputs = 2,
                                  .outputs = 1,
                                  .networks = 6},
                                 {"custom_op", plain, {8, 128, 128, 1}, snake, 256}};
  std::vector<Workload> found;
  found.reserve(all.size());
  for (const Program& program : all) found.push_back({program.name, program});
  return found;
}

}  // namespace orrery::app::bench
