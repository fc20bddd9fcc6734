#pragma once

#include <orrery/core/rowwise.hpp>
#include <orrery/physics/integrators/state.hpp>

namespace orrery::physics {

// How an implicit method solves its equations.
struct Iteration {
  // It ends when an update is below this share of 1 + the solution's magnitude, and throws if none is. With 0
  // it makes exactly `most` updates and reads no values, as `compile` requires. For float32, raise it.
  double tolerance = 1e-14;
  int most = 100;

  // The x with x = update(x). `t` is for the message.
  template <class State, class Update, class Time>
  State fixed_point(State x, const Update& update, const Time& t) const {
    for (int count = 0; count < most; ++count) {
      const State next = update(x);
      if (tolerance > 0 && magnitude(State(next - x)) / (1 + magnitude(next)) <= tolerance) return next;
      x = next;
    }
    if (tolerance > 0) throw_unconverged(magnitude(t));
    return x;
  }

  [[noreturn]] void throw_unconverged(double time) const;
};

// For dy/dt = slope(t, y). Second order, and symplectic when y holds coordinates and their canonical momenta.
struct ImplicitMidpoint {
  Iteration iteration;

  template <class Slope, class Time, class State, class Step>
  State operator()(const Slope& slope, const Time& t, const State& y, const Step& h) const {
    const Step half = 0.5 * h;
    const auto update = [&](const State& middle) -> State { return y + half * slope(t + half, middle); };
    return 2.0 * iteration.fixed_point(y, update, t) - y;
  }
};

// The same method in the canonical variables of a Lagrangian, which need not split into kinetic and potential
// parts. It takes and gives velocities. `mechanics` is `differentiate(lagrangian)`, or anything with the
// three functions of that.
struct LagrangianMidpoint {
  Iteration iteration;

  template <class Mechanics, class Time, class Vector, class Step>
  Phase<Vector> operator()(const Mechanics& mechanics, const Time& t, const Phase<Vector>& at,
                           const Step& h) const {
    // Newton's update towards the velocity at which the momenta are p.
    const auto towards = [&](const Vector& p, const Vector& q, const Vector& v) -> Vector {
      return v + mechanics.divide_by_mass(q, v, Vector(p - mechanics.momenta(q, v)));
    };
    const Step half = 0.5 * h;
    const Vector start_p = mechanics.momenta(at.q, at.v);
    const auto update_middle = [&](const Vector& v) {
      const Vector q = at.q + half * v;
      return towards(start_p + half * mechanics.forces(q, v), q, v);
    };
    const Vector middle_v = iteration.fixed_point(at.v, update_middle, t);

    const Vector end_q = at.q + h * middle_v;
    const Vector end_p = start_p + h * mechanics.forces(Vector(at.q + half * middle_v), middle_v);
    const auto update_end = [&](const Vector& v) { return towards(end_p, end_q, v); };
    return {end_q, iteration.fixed_point(middle_v, update_end, t)};
  }
};

// The derivatives of `lagrangian(q, v)`, which maps [rows, n] to [rows].
template <class Lagrangian>
struct Differentiated {
  Lagrangian lagrangian;

  Tensor forces(const Tensor& q, const Tensor& v) const { return row_grad<0>(lagrangian)(q, v); }
  Tensor momenta(const Tensor& q, const Tensor& v) const { return row_grad<1>(lagrangian)(q, v); }
  // The change of velocity that changes the momenta by `impulse`, to first order.
  Tensor divide_by_mass(const Tensor& q, const Tensor& v, const Tensor& impulse) const {
    return squeeze(solve(row_hessian<1>(lagrangian)(q, v), expand_dims(impulse, -1)), -1);
  }
};

template <class Lagrangian>
Differentiated<Lagrangian> differentiate(Lagrangian lagrangian) {
  return {std::move(lagrangian)};
}

}  // namespace orrery::physics
