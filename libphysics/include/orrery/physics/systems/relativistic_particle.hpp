#pragma once

#include <array>

#include <orrery/physics/systems/coordinates.hpp>

namespace orrery::physics {

// Cranmer et al.'s particle in a uniform field (arXiv:2003.04630): L = gamma - 1 + g q, with unit mass and
// speed of light. This is not the textbook's L = -1 / gamma + g q, but it shares the limit on the speed, and
// a momentum that is not mass times velocity. At or above that speed, everything is NaN or infinite.
template <class Parameter = double>
struct RelativisticParticle {
  Parameter g{1.0};  // As a tensor, it may have a value for each row.

  template <class Vector>
  static CoordinateOf<Vector> gamma(const Vector& v) {
    using std::sqrt;
    const auto speed = coordinate(v, 0);
    return 1.0 / sqrt((1.0 - speed) * (1.0 + speed));
  }

  template <class Vector>
  CoordinateOf<Vector> operator()(const Vector& q, const Vector& v) const {
    require_coordinates("RelativisticParticle", 1, q, v);
    return gamma(v) - 1.0 + g * coordinate(q, 0);
  }

  template <class Vector>
  CoordinateOf<Vector> energy(const Vector& q, const Vector& v) const {
    const auto lagrangian = (*this)(q, v);
    const auto factor = gamma(v);
    return factor * (factor * factor - 1.0) - lagrangian;
  }

  // g (1 - v²)^(5/2) / (1 + 2 v²)
  template <class Vector>
  Vector accelerations(const Vector& q, const Vector& v) const {
    require_coordinates("RelativisticParticle", 1, q, v);
    const auto factor = gamma(v);
    const auto squared = factor * factor;
    return from_coordinates(q, std::array{g / (factor * squared * (3.0 * squared - 2.0))});
  }

  void fields(auto& visit) { visit("g", g); }
};

}  // namespace orrery::physics
