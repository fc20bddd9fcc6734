#include <iostream>

#include <orrery/ml.hpp>
#include <orrery/ml/flows/flow.hpp>

using namespace orrery;

// A body starts at some place with some speed, both standard normal, and is seen three times with noise 0.5.
const Tensor design = tensor({{1.0, 1.0, 1.0}, {0.0, 1.0, 2.0}});
Tensor simulate(const Tensor& theta, const Key& key) {
  return matmul(theta, design) + 0.5 * random::normal(key, {theta.size(0), 3});
}

int main() {
  const Tensor theta = random::normal(Key(0), {100'000, 2});
  const Dataset pairs{{"theta", theta}, {"seen", simulate(theta, Key(1))}};

  flows::Flow flow({flows::Support::real(), flows::Support::real()}, Key(2),
                   {.context = 3, .network = {.hidden = 32}});
  const auto loss = [](flows::Flow& model, const Batch& batch) {
    return model.loss(batch["theta"], batch["seen"], batch.key);
  };
  fit(flow, loss, pairs, Adam{.rate = one_cycle(5e-3)}, {.epochs = 4, .batch = 256});

  const Tensor seen = tensor({{0.2, 1.1, 1.6}});
  const Tensor draws = flow.sample(Key(3), 20'000, seen);

  // This posterior is known: a normal.
  const Tensor covariance = inv(eye(2) + 4 * matmul(design, transpose(design)));
  const Tensor centre = 4 * matmul(matmul(seen, transpose(design)), covariance);
  std::cout << "means within 0.03: " << all(abs(mean(draws, 0) - centre) < 0.03) << '\n';
  std::cout << "deviations within 0.03: " << all(abs(stddev(draws, 0) - sqrt(diagonal(covariance))) < 0.03)
            << '\n';
}
