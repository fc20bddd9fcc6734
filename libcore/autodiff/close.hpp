#pragma once

#include <orrery/core/shape.hpp>

namespace orrery {

// Within `allowed` if both are finite; otherwise the same.
bool agree(double actual, double expected, double allowed);

// The position on each axis of the element that comes `flat`-th in row-major order.
Shape unravel_index(Index flat, Shape shape);

}  // namespace orrery
