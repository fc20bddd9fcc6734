#pragma once

// Integrators of ordinary differential equations.
//
// A state is anything that can be added, subtracted and multiplied by the step: a double, a ceres::Jet, an
// Eigen vector of either, a Tensor, or a `Phase` of one of those. Derivatives flow through a rollout.
//
// A method is called as `method(equations, t, state, h)` and gives the state at t + h. Time and step are
// doubles, or tensors where a compiled function must see them change.

#include <orrery/physics/integrators/adaptive.hpp>
#include <orrery/physics/integrators/adaptive_batch.hpp>
#include <orrery/physics/integrators/fixed_step.hpp>
#include <orrery/physics/integrators/midpoint.hpp>
#include <orrery/physics/integrators/symplectic.hpp>
