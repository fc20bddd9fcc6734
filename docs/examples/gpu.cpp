#include <iostream>

#include <orrery/core.hpp>
#include <orrery/core/cuda.hpp>
#include <orrery/ml.hpp>

using namespace orrery;

int main() {
  const Device device = cuda::why_unavailable() ? Device::cpu : Device::cuda;

  const Tensor x = to(random::uniform(Key(0), {1024, 1}, -3, 3, float32), device);
  nn::Mlp net = to(nn::Mlp({1, 32, 1}, tanh, Key(1)), device);
  const auto loss = [](const nn::Mlp& model, const Batch& batch) {
    return l2_loss(model(batch["x"]), batch["y"]);
  };
  fit(net, loss, {{"x", x}, {"y", sin(x)}}, Adam{.rate = one_cycle(0.03)});
  std::cout << std::boolalpha << "learnt: " << (max(abs(net(x) - sin(x))).item() < 0.1) << '\n';
}
