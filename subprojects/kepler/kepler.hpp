#pragma once

#include <orrery/core/tensor.hpp>

namespace kepler {

using orrery::Tensor;

// The root E of Kepler's equation, E - e sin E = M, for 0 <= e < 1. The arguments broadcast.
Tensor eccentric_anomaly(const Tensor& mean_anomaly, const Tensor& eccentricity);

// The line-of-sight velocity of a star with one planet.
struct RadialVelocity {
  Tensor amplitude;
  Tensor period;
  Tensor pericentre_time;
  Tensor eccentricity_logit;  // so that any real value is a bound orbit
  Tensor pericentre_angle;    // radians

  Tensor eccentricity() const;
  Tensor operator()(const Tensor& time) const;

  void fields(auto& visit) {
    visit("amplitude", amplitude);
    visit("period", period);
    visit("pericentre_time", pericentre_time);
    visit("eccentricity_logit", eccentricity_logit);
    visit("pericentre_angle", pericentre_angle);
  }
};

}  // namespace kepler
