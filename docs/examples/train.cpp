#include <iostream>

#include <orrery/ml.hpp>

using namespace orrery;

int main() {
  const Tensor x = random::uniform(Key(0), {1000, 1}, -3, 3, float32);
  const Dataset data{{"x", x}, {"force", -sin(x)}};

  // Learn a pendulum's potential from its force: the loss holds a derivative of the network.
  nn::Mlp potential({1, 32, 32, 1}, softplus, Key(1));
  const auto loss = [](const nn::Mlp& net, const Batch& batch) {
    return l2_loss(-row_grad(net)(batch["x"]), batch["force"]);
  };
  fit(potential, loss, data, Adam{.rate = one_cycle(0.02)}, {.epochs = 200});

  const Tensor ends = potential(tensor({{0.0}, {2.0}}));
  std::cout.precision(2);
  std::cout << (select(ends, 0, 1) - select(ends, 0, 0)).item() << ", and 1 - cos 2 is 1.4\n";
}
