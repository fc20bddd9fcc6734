#pragma once

// What lets one equation serve both a vector of numbers and a batch [rows, n].

#include <cmath>
#include <string_view>

#include <orrery/core/ops.hpp>

namespace orrery::physics {

template <class Vector>
Index count_coordinates(const Vector& x) {
  return std::ssize(x);
}
inline Index count_coordinates(const Tensor& x) { return x.size(-1); }

template <class Vector>
void require_coordinates(std::string_view system, Index wanted, const Vector& q, const Vector& v) {
  if (count_coordinates(q) == wanted && count_coordinates(v) == wanted) return;
  throw Error(std::string(system) + ": it has " + std::to_string(wanted) + " coordinates, but was given " +
              std::to_string(count_coordinates(q)) + " with " + std::to_string(count_coordinates(v)) +
              " velocities");
}

template <class Vector>
auto coordinate(const Vector& x, Index index) {
  return x[index];
}
inline Tensor coordinate(const Tensor& x, Index index) { return select(x, -1, index); }

// A number, or a column [rows].
template <class Vector>
using CoordinateOf = decltype(coordinate(std::declval<Vector>(), 0));

template <class Vector, class Coordinates>
Vector from_coordinates(Vector like, const Coordinates& coordinates) {
  for (Index index = 0; index < std::ssize(coordinates); ++index) like[index] = coordinates[index];
  return like;
}
template <class Coordinates>
Tensor from_coordinates(const Tensor& /*like*/, const Coordinates& coordinates) {
  return stack({coordinates.begin(), coordinates.end()}, -1);
}

// Each coordinate replaced by the one that is `offset` further round a ring.
template <class Vector>
Vector neighbours(const Vector& x, Index offset) {
  const Index count = std::ssize(x);
  Vector result = x;
  for (Index index = 0; index < count; ++index) result[index] = x[(index + offset + count) % count];
  return result;
}
inline Tensor neighbours(const Tensor& x, Index offset) { return roll(x, -offset, -1); }

template <class Vector>
auto sum_of_squares(const Vector& x) {
  CoordinateOf<Vector> total(0.0);
  for (const auto& element : x) total += element * element;
  return total;
}
inline Tensor sum_of_squares(const Tensor& x) { return squared_norm(x, -1); }

}  // namespace orrery::physics
