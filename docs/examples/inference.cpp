#include <cmath>
#include <iostream>

#include <orrery/ml/inference/chains.hpp>
#include <orrery/ml/inference/prior.hpp>
#include <orrery/ml/inference/smc.hpp>

using namespace orrery;
using namespace orrery::inference;

int main() {
  // A line through the origin, seen at x = 1 and 2 with unit noise.
  const Prior prior({{"slope", Distribution::uniform(-5, 5)}});
  const Target target =
      prior.posterior([](Point x) { return -(std::pow(1 - x[0], 2) + std::pow(2 - 2 * x[0], 2)) / 2; });

  const std::vector runs{temper(target, {}, RandomStream(0)).samples,
                         temper(target, {}, RandomStream(1)).samples};
  const Chains chains = extend(target, Chains::pool(runs), {.effective_samples = 5000}, RandomStream(2));
  const Evidence evidence = estimate_evidence(target, chains, 50'000, RandomStream(3)).evidence;

  double slopes = 0;
  for (Index row = 0; row < chains.samples.size(); ++row) slopes += prior.values(chains.samples[row])[0];
  std::cout.precision(1);
  std::cout << std::fixed << "slope " << slopes / static_cast<double>(chains.samples.size()) << ", ln Z "
            << evidence.log_value << ", and ln(sqrt(2 pi / 5) / 10) is -2.2\n";
}
