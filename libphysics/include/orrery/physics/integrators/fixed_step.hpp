#pragma once

#include <vector>

#include <orrery/physics/integrators/state.hpp>

namespace orrery::physics {

// The methods here are for dy/dt = slope(t, y).

// First order.
struct Euler {
  template <class Slope, class Time, class State, class Step>
  State operator()(const Slope& slope, const Time& t, const State& y, const Step& h) const {
    return y + h * slope(t, y);
  }
};

// The classical Runge-Kutta method, of fourth order.
struct Rk4 {
  template <class Slope, class Time, class State, class Step>
  State operator()(const Slope& slope, const Time& t, const State& y, const Step& h) const {
    const Step half = 0.5 * h;
    const State k1 = slope(t, y);
    const State k2 = slope(t + half, State(y + half * k1));
    const State k3 = slope(t + half, State(y + half * k2));
    const State k4 = slope(t + h, State(y + h * k3));
    return y + (h / 6.0) * (k1 + 2.0 * (k2 + k3) + k4);
  }
};

struct FixedSteps {
  double step = 0;  // Negative to go back in time.
  Index count = 0;
  double start = 0;

  double time(Index index) const { return start + static_cast<double>(index) * step; }
};

// The state after the last step of any method.
template <class Method, class Equations, class State>
State integrate(const Method& method, const Equations& equations, State state, const FixedSteps& steps) {
  for (Index index = 0; index < steps.count; ++index)
    state = method(equations, steps.time(index), state, steps.step);
  return state;
}

// The start, and the state after each step.
template <class Method, class Equations, class State>
std::vector<State> trajectory(const Method& method, const Equations& equations, const State& start,
                              const FixedSteps& steps) {
  std::vector<State> states{start};
  for (Index index = 0; index < steps.count; ++index)
    states.push_back(method(equations, steps.time(index), states.back(), steps.step));
  return states;
}

}  // namespace orrery::physics
