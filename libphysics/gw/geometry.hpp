#pragma once

#include <array>
#include <cmath>

namespace orrery::physics::gw {

using Vector = std::array<double, 3>;

inline double square(double x) { return x * x; }
inline double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double in_plane(const Vector& a) { return std::sqrt(a[0] * a[0] + a[1] * a[1]); }

// An angle as its cosine and sine, so that rotations need no trigonometry.
struct Angle {
  double cos = 1;
  double sin = 0;

  static Angle of(double radians) { return {std::cos(radians), std::sin(radians)}; }
  // The direction of (x, y), or `otherwise` if it has none. The threshold is LAL's.
  static Angle towards(double x, double y, Angle otherwise) {
    if (std::abs(x) < 1e-15 && std::abs(y) < 1e-15) return otherwise;
    const double length = std::sqrt(x * x + y * y);
    return {x / length, y / length};
  }

  double radians() const { return std::atan2(sin, cos); }
  Angle operator-() const { return {cos, -sin}; }
  Angle operator+(Angle other) const {
    return {cos * other.cos - sin * other.sin, sin * other.cos + cos * other.sin};
  }
  Angle complement() const { return {sin, cos}; }  // pi/2 less this angle.
};

inline Vector direction(Angle polar, Angle azimuth) {
  return {polar.sin * azimuth.cos, polar.sin * azimuth.sin, polar.cos};
}

inline Vector about_z(const Vector& a, Angle by) {
  return {a[0] * by.cos - a[1] * by.sin, a[0] * by.sin + a[1] * by.cos, a[2]};
}

inline Vector about_y(const Vector& a, Angle by) {
  return {a[0] * by.cos + a[2] * by.sin, a[1], a[2] * by.cos - a[0] * by.sin};
}

// J in units of the total mass squared, where L is along z and `share_1` is the first body's part of the
// mass.
inline Vector total_momentum(double orbital, double share_1, const Vector& spin_1, const Vector& spin_2) {
  Vector total{0, 0, orbital};
  for (int axis = 0; axis < 3; ++axis)
    total[axis] += square(share_1) * spin_1[axis] + square(1 - share_1) * spin_2[axis];
  return total;
}

// Schmidt, Ohme & Hannam 2015 (arXiv:1408.1810), from each spin's part in the orbital plane.
inline double precessing_spin(double mass_1, double mass_2, double in_plane_1, double in_plane_2) {
  const double lever_1 = mass_1 * (4 * mass_1 + 3 * mass_2);
  const double lever_2 = mass_2 * (4 * mass_2 + 3 * mass_1);
  return std::fmax(lever_1 * in_plane_1, lever_2 * in_plane_2) / std::fmax(lever_1, lever_2);
}

}  // namespace orrery::physics::gw
