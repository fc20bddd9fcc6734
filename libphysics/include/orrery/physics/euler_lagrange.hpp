#pragma once

// The motion that follows from a Lagrangian, for a whole batch of states. All of it can be compiled and
// differentiated.

#include <functional>

#include <orrery/core/tensor.hpp>

namespace orrery::physics {

// From coordinates and velocities [rows, n] to L [rows] or [rows, 1]. Rows must not interact.
using Lagrangian = std::function<Tensor(const Tensor& q, const Tensor& v)>;

struct Coupling {
  // For coordinates on a ring, as in a discretised field: no term of L joins two that are more than this many
  // places apart. The mass matrix then takes about 2 reach + 1 sweeps rather than n. Negative if any two may
  // be joined.
  Index reach = -1;
};

// Solves d/dt dL/dv - dL/dq = forces for dv/dt [rows, n]. If a row's mass matrix is singular it throws a
// RowError
// (<orrery/core/rows.hpp>), compiled or not; a state or Lagrangian that is not finite gives NaN.
Tensor accelerations(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v,
                     const Tensor& forces = {}, Coupling coupling = {});

// The forces [rows, n] that cause the accelerations a.
Tensor inverse_dynamics(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v, const Tensor& a);

// dL/dv [rows, n]
Tensor momenta(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v);

// v . dL/dv - L [rows]
Tensor energy(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v);

// d2L/dv2 [rows, n, n]
Tensor mass_matrix(const Lagrangian& lagrangian, const Tensor& q, const Tensor& v);

}  // namespace orrery::physics
