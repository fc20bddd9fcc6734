#pragma once

// With a fixed step, a symplectic method's energy error stays bounded instead of growing. Hairer, Lubich and
// Wanner, Geometric Numerical Integration, chapters II and IX.

#include <orrery/physics/integrators/state.hpp>

namespace orrery::physics {

// Drift, kick, drift, for d²q/dt² = acceleration(t, q). Second order.
struct Leapfrog {
  template <class Acceleration, class Time, class Vector, class Step>
  Phase<Vector> operator()(const Acceleration& acceleration, const Time& t, const Phase<Vector>& at,
                           const Step& h) const {
    const Step half = 0.5 * h;
    const Vector middle = at.q + half * at.v;
    const Vector v = at.v + h * acceleration(t + half, middle);
    return {middle + half * v, v};
  }
};

// Three steps of a symmetric second-order method, the middle one backwards, make one of fourth order (Yoshida
// 1990). It is symplectic if that method is.
template <class Method>
struct FourthOrder {
  Method method;

  template <class Equations, class Time, class State, class Step>
  State operator()(const Equations& equations, const Time& t, const State& start, const Step& h) const {
    constexpr double outer_share = 1.3512071919596576;  // 1 / (2 - cbrt 2)
    const Step outer = outer_share * h;
    const Step inner = (1 - 2 * outer_share) * h;
    const State first = method(equations, t, start, outer);
    const State second = method(equations, t + outer, first, inner);
    return method(equations, t + outer + inner, second, outer);
  }
};

using Yoshida4 = FourthOrder<Leapfrog>;

}  // namespace orrery::physics
