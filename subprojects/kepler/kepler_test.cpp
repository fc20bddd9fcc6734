// Orrery's checks need no test framework.

#include "kepler.hpp"

#include <iostream>

#include <orrery/core/check.hpp>
#include <orrery/ml.hpp>

using namespace orrery;
using kepler::eccentric_anomaly;
using kepler::RadialVelocity;

namespace {

CheckResult solves_the_equation() {
  const Tensor mean_anomaly = expand_dims(linspace(-7, 7, 2001), 1);
  const Tensor e = linspace(0, 0.999, 50);
  const Tensor anomaly = eccentric_anomaly(mean_anomaly, e);
  return close(anomaly - e * sin(anomaly) - mean_anomaly, 0, {.absolute = 4e-15});
}

// At pericentre E = M / (1 - e) - e M^3 / (6 (1 - e)^4) + ...
CheckResult has_the_exact_third_derivative() {
  const auto third = grad(grad(grad(eccentric_anomaly)));
  return close(compile(third)(scalar(0.0), scalar(0.5)), -8, {.relative = 1e-14});
}

CheckResult recovers_an_orbit() {
  const RadialVelocity truth{scalar(3.0), scalar(5.0), scalar(1.0), scalar(0.4), scalar(0.8)};
  const Tensor time = random::uniform(Key(0), {200}, 0, 12);
  RadialVelocity model{scalar(2.0), scalar(5.2), scalar(0.7), scalar(-1.0), scalar(0.3)};
  const auto loss = [](const RadialVelocity& star, const Batch& batch) {
    return l2_loss(star(batch["t"]), batch["v"]);
  };
  fit(model, loss, {{"t", time}, {"v", truth(time)}}, Adam{.rate = cosine_decay(0.03)},
      {.epochs = 2000, .batch = 200});
  return close(ravel(model), ravel(truth), {.absolute = 1e-6});
}

}  // namespace

int main() {
  const std::tuple point(tensor({0.3, 2.0, -5.0}), tensor({{0.1}, {0.8}}));
  int failures = 0;
  for (const CheckResult& result :
       {solves_the_equation(), check_derivatives(eccentric_anomaly, point, {.order = 3}),
        has_the_exact_third_derivative(), recovers_an_orbit()}) {
    std::cout << result << '\n';
    failures += result ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}
