#pragma once

// Mechanical systems with their equations in closed form. Each is its own Lagrangian, `system(q, v)`, and has
// `energy(q, v)` and `accelerations(q, v)`.
//
// q and v are one state, as an Eigen array of doubles or of ceres::Jets, or a batch, as tensors [rows, n]. A
// system's `Parameter` may be a Jet or a Tensor too, for derivatives in it.

#include <orrery/physics/systems/chain.hpp>
#include <orrery/physics/systems/double_pendulum.hpp>
#include <orrery/physics/systems/relativistic_particle.hpp>
#include <orrery/physics/systems/wave.hpp>
