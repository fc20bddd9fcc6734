#pragma once

#include "graph/primitive.hpp"

namespace orrery::cpu {

// One of the routines from `cholesky` on, for a dense a [n, n] and, for the solvers, b [n, columns].
template <class T>
void factorise(Routine routine, const T* a, const T* b, T* result, Index n, Index columns);

}  // namespace orrery::cpu
