#pragma once

// The functors with the CPU's `math` namespace, which has to come first.
// clang-format off
#include "cpu/math.hpp"
#include "cpu/exponentials.hpp"
#include "graph/functors.hpp"
// clang-format on
