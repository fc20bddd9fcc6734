#pragma once

#include <orrery/physics/systems/coordinates.hpp>

namespace orrery::physics {

// The wave equation on a ring of any number of sites, by second differences. The Lagrangian and the energy
// are sums over the sites; times the spacing, they approach the continuum's.
template <class Parameter = double>
struct Wave {
  Parameter speed{1.0};
  Parameter spacing{1.0};

  template <class Vector>
  CoordinateOf<Vector> potential(const Vector& q) const {
    return 0.5 * stiffness() * sum_of_squares(Vector(neighbours(q, 1) - q));
  }

  template <class Vector>
  CoordinateOf<Vector> operator()(const Vector& q, const Vector& v) const {
    return 0.5 * sum_of_squares(v) - potential(q);
  }

  template <class Vector>
  CoordinateOf<Vector> energy(const Vector& q, const Vector& v) const {
    return 0.5 * sum_of_squares(v) + potential(q);
  }

  template <class Vector>
  Vector accelerations(const Vector& q, const Vector& /*v*/) const {
    return stiffness() * (neighbours(q, 1) - 2.0 * q + neighbours(q, -1));
  }

  Parameter stiffness() const { return speed * speed / (spacing * spacing); }

  void fields(auto& visit) {
    visit("speed", speed);
    visit("spacing", spacing);
  }
};

}  // namespace orrery::physics
