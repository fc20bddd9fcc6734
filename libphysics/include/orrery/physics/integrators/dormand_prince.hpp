#pragma once

#include <array>

#include <orrery/physics/integrators/state.hpp>

namespace orrery::physics {

// One step of Dormand and Prince's 5(4) pair, with Shampine's fourth-order interpolant. Hairer, Nørsett and
// Wanner, Solving Ordinary Differential Equations I, sections II.5 and II.6.
template <class State>
struct DormandPrinceStep {
  State end;
  State end_slope;  // The next step starts with it.
  State error;      // An estimate.
  std::array<State, 5> polynomial;
};

template <class Slope, class Time, class State, class Step>
DormandPrinceStep<State> dormand_prince_step(const Slope& slope, const Time& t, const State& y,
                                             const State& k1, const Step& h) {
  const auto stage = [&](double share, const State& direction) -> State {
    return slope(t + share * h, State(y + h * direction));
  };
  const State k2 = stage(1.0 / 5, 1.0 / 5 * k1);
  const State k3 = stage(3.0 / 10, 3.0 / 40 * k1 + 9.0 / 40 * k2);
  const State k4 = stage(4.0 / 5, 44.0 / 45 * k1 - 56.0 / 15 * k2 + 32.0 / 9 * k3);
  const State k5 =
      stage(8.0 / 9, 19372.0 / 6561 * k1 - 25360.0 / 2187 * k2 + 64448.0 / 6561 * k3 - 212.0 / 729 * k4);
  const State k6 = stage(
      1, 9017.0 / 3168 * k1 - 355.0 / 33 * k2 + 46732.0 / 5247 * k3 + 49.0 / 176 * k4 - 5103.0 / 18656 * k5);
  const State change =
      h * (35.0 / 384 * k1 + 500.0 / 1113 * k3 + 125.0 / 192 * k4 - 2187.0 / 6784 * k5 + 11.0 / 84 * k6);
  const State end = y + change;
  const State k7 = slope(t + h, end);

  const State error = h * (71.0 / 57600 * k1 - 71.0 / 16695 * k3 + 71.0 / 1920 * k4 - 17253.0 / 339200 * k5 +
                           22.0 / 525 * k6 - 1.0 / 40 * k7);
  const State quadratic = h * k1 - change;
  const State cubic = change - h * k7 - quadratic;
  const State quartic = h * (-12715105075.0 / 11282082432 * k1 + 87487479700.0 / 32700410799 * k3 -
                             10690763975.0 / 1880347072 * k4 + 701980252875.0 / 199316789632 * k5 -
                             1453857185.0 / 822651844 * k6 + 69997945.0 / 29380423 * k7);
  return {end, k7, error, {y, change, quadratic, cubic, quartic}};
}

// The state after this share of a step.
template <class State, class Share>
State interpolate(const std::array<State, 5>& polynomial, const Share& share) {
  const auto& [start, change, quadratic, cubic, quartic] = polynomial;
  const Share rest = 1.0 - share;
  return start + share * (change + rest * (quadratic + share * (cubic + rest * quartic)));
}

// The same as a fixed-step method, of fifth order.
struct DormandPrince {
  template <class Slope, class Time, class State, class Step>
  State operator()(const Slope& slope, const Time& t, const State& y, const Step& h) const {
    return dormand_prince_step(slope, t, y, State(slope(t, y)), h).end;
  }
};

}  // namespace orrery::physics
