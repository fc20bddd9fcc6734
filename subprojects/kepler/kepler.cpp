#include "kepler.hpp"

#include <numbers>

#include <orrery/core.hpp>

namespace kepler {

using namespace orrery;

// The value is Newton's method, which is never differentiated. Differentiating the equation itself gives
// (1 - e cos E) dE = dM + sin E de, and since that is written in E, it serves every higher order too.
Tensor eccentric_anomaly(const Tensor& mean_anomaly, const Tensor& eccentricity) {
  static const CustomOp op{
      .name = "eccentric_anomaly",
      .value =
          [](const Tensors& x) {
            const Tensor& e = x[1];
            // Danby's starting value; twelve steps then reach rounding error for e up to 0.999.
            Tensor anomaly = x[0] + 0.85 * e * sign(sin(x[0]));
            for (int step = 0; step < 12; ++step) {
              anomaly -= (anomaly - e * sin(anomaly) - x[0]) / (1 - e * cos(anomaly));
            }
            return anomaly;
          },
      .tangent = [](const Tensors& x, const Tensor& anomaly,
                    const Tensors& dx) { return (dx[0] + sin(anomaly) * dx[1]) / (1 - x[1] * cos(anomaly)); },
  };
  return op({mean_anomaly, eccentricity});
}

Tensor RadialVelocity::eccentricity() const { return sigmoid(eccentricity_logit); }

// K (cos(f + w) + e cos w), with the true anomaly f written in terms of E.
Tensor RadialVelocity::operator()(const Tensor& time) const {
  const Tensor e = eccentricity();
  const Tensor anomaly = eccentric_anomaly(2 * std::numbers::pi * (time - pericentre_time) / period, e);
  const Tensor distance = 1 - e * cos(anomaly);
  const Tensor cos_f = (cos(anomaly) - e) / distance;
  const Tensor sin_f = sqrt(1 - e * e) * sin(anomaly) / distance;
  return amplitude * ((cos_f + e) * cos(pericentre_angle) - sin_f * sin(pericentre_angle));
}

}  // namespace kepler
