#pragma once

#include <array>

#include <orrery/physics/systems/coordinates.hpp>

namespace orrery::physics {

// Two point masses on massless rods, in SI units. Both angles are from the downward vertical, and heights
// from the pivot.
template <class Parameter = double>
struct DoublePendulum {
  Parameter g{9.81};
  Parameter mass1{1.0};
  Parameter mass2{1.0};
  Parameter length1{1.0};
  Parameter length2{1.0};

  template <class Vector>
  CoordinateOf<Vector> kinetic(const Vector& q, const Vector& v) const {
    using std::cos;
    require_coordinates("DoublePendulum", 2, q, v);
    const auto speed1 = length1 * coordinate(v, 0);
    const auto speed2 = length2 * coordinate(v, 1);
    return 0.5 * (mass1 + mass2) * speed1 * speed1 + 0.5 * mass2 * speed2 * speed2 +
           mass2 * speed1 * speed2 * cos(coordinate(q, 0) - coordinate(q, 1));
  }

  template <class Vector>
  CoordinateOf<Vector> potential(const Vector& q) const {
    using std::cos;
    return -g * ((mass1 + mass2) * length1 * cos(coordinate(q, 0)) + mass2 * length2 * cos(coordinate(q, 1)));
  }

  template <class Vector>
  CoordinateOf<Vector> operator()(const Vector& q, const Vector& v) const {
    const auto motion = kinetic(q, v);  // First, as it checks the sizes.
    return motion - potential(q);
  }

  template <class Vector>
  CoordinateOf<Vector> energy(const Vector& q, const Vector& v) const {
    const auto motion = kinetic(q, v);
    return motion + potential(q);
  }

  template <class Vector>
  Vector accelerations(const Vector& q, const Vector& v) const {
    using std::cos;
    using std::sin;
    require_coordinates("DoublePendulum", 2, q, v);
    const auto bend = coordinate(q, 0) - coordinate(q, 1);
    const auto spin1 = coordinate(v, 0);
    const auto spin2 = coordinate(v, 1);
    const Parameter share = mass2 / (mass1 + mass2);
    // The Euler-Lagrange equations are l1 a1 + share cos(bend) l2 a2 = pull1 and cos(bend) l1 a1 + l2 a2 =
    // pull2.
    const auto pull1 = -share * length2 * spin2 * spin2 * sin(bend) - g * sin(coordinate(q, 0));
    const auto pull2 = length1 * spin1 * spin1 * sin(bend) - g * sin(coordinate(q, 1));
    const auto coupling = cos(bend);
    const auto determinant = 1.0 - share * coupling * coupling;
    return from_coordinates(q, std::array{(pull1 - share * coupling * pull2) / (length1 * determinant),
                                          (pull2 - coupling * pull1) / (length2 * determinant)});
  }

  void fields(auto& visit) {
    visit("g", g);
    visit("mass1", mass1);
    visit("mass2", mass2);
    visit("length1", length1);
    visit("length2", length2);
  }
};

}  // namespace orrery::physics
