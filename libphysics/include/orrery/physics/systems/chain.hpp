#pragma once

#include <vector>

#include <orrery/physics/systems/coordinates.hpp>

namespace orrery::physics {

// A pendulum of any number of point masses on massless rods, in SI units. Every angle is from the downward
// vertical, and heights are from the pivot.
template <class Parameter = double>
struct Chain {
  struct Link {
    Parameter mass;
    Parameter length;

    void fields(auto& visit) {
      visit("mass", mass);
      visit("length", length);
    }
  };

  std::vector<Link> links;  // From the pivot outwards.
  Parameter g{9.81};

  template <class Vector>
  CoordinateOf<Vector> operator()(const Vector& q, const Vector& v) const {
    return kinetic_plus_potential(q, v, -1);
  }

  template <class Vector>
  CoordinateOf<Vector> energy(const Vector& q, const Vector& v) const {
    return kinetic_plus_potential(q, v, 1);
  }

  // From Newton's law for each mass: a rod is turned by the tensions of the rods on either side.
  template <class Vector>
  Vector accelerations(const Vector& q, const Vector& v) const {
    using std::sin;
    const auto tension = tensions(q, v);
    std::vector<CoordinateOf<Vector>> sideways{-g * sin(coordinate(q, 0))};
    for (Index i = 1; i < std::ssize(links); ++i) {
      const auto lever = sin(coordinate(q, i) - coordinate(q, i - 1)) / links[i - 1].mass;
      sideways.back() += tension[i] * lever;
      sideways.push_back(-tension[i - 1] * lever);
    }
    for (Index i = 0; i < std::ssize(links); ++i) sideways[i] /= links[i].length;
    return from_coordinates(q, sideways);
  }

  // That no rod stretches is a tridiagonal system for them, which is solved in time linear in the links.
  template <class Vector>
  std::vector<CoordinateOf<Vector>> tensions(const Vector& q, const Vector& v) const {
    using std::cos;
    require_links(q, v);
    const auto whirl = [&](Index i) { return links[i].length * coordinate(v, i) * coordinate(v, i); };
    // After the forward sweep, T[i] = tension[i] + passed_on[i] T[i + 1].
    std::vector<CoordinateOf<Vector>> tension{links[0].mass * (whirl(0) + g * cos(coordinate(q, 0)))};
    std::vector<CoordinateOf<Vector>> passed_on;
    CoordinateOf<Vector> diagonal = 0.0 * tension[0] + 1.0 / links[0].mass;
    for (Index i = 1; i < std::ssize(links); ++i) {
      const auto coupling = cos(coordinate(q, i) - coordinate(q, i - 1)) / links[i - 1].mass;
      passed_on.push_back(coupling / diagonal);
      diagonal = 1.0 / links[i].mass + 1.0 / links[i - 1].mass - coupling * passed_on.back();
      tension.push_back((whirl(i) + coupling * tension.back()) / diagonal);
    }
    for (Index i = std::ssize(links) - 2; i >= 0; --i) tension[i] += passed_on[i] * tension[i + 1];
    return tension;
  }

  void fields(auto& visit) {
    visit("links", links);
    visit("g", g);
  }

 private:
  template <class Vector>
  void require_links(const Vector& q, const Vector& v) const {
    if (links.empty()) throw Error("Chain: it has no links");
    require_coordinates("Chain", std::ssize(links), q, v);
  }

  template <class Vector>
  CoordinateOf<Vector> kinetic_plus_potential(const Vector& q, const Vector& v, double potential_sign) const {
    using std::cos;
    using std::sin;
    require_links(q, v);
    CoordinateOf<Vector> total = 0.0 * coordinate(q, 0);
    auto height = total;
    auto across = total;  // A mass's velocity.
    auto upward = total;
    for (Index i = 0; i < std::ssize(links); ++i) {
      const auto drop = links[i].length * cos(coordinate(q, i));
      height -= drop;
      across += drop * coordinate(v, i);
      upward += links[i].length * sin(coordinate(q, i)) * coordinate(v, i);
      total += links[i].mass * (0.5 * (across * across + upward * upward) + potential_sign * g * height);
    }
    return total;
  }
};

}  // namespace orrery::physics
