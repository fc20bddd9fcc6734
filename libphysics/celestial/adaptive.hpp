#pragma once

#include "stepping.hpp"

// Steps in proportion to an orbit's shortest time scale, for any scalar type. Like stepping.hpp, it needs no
// standard header.
namespace orrery::physics {

// A small change of the clock.
template <class Real>
struct Turn {
  Real angle, sine, cosine_less_one;

  // By Taylor's series, which is exact to rounding for the drifts of a step of 1/6 turn.
  ORRERY_STEP_INLINE static Turn by(const Real& angle) {
    constexpr int terms = math::is_float32<Real> ? 4 : 8;
    constexpr auto inverse_factorials = [] {
      Array<double, 2 * terms + 1> values{1};
      for (int n = 1; n <= 2 * terms; ++n) values[n] = values[n - 1] / n;
      return values;
    }();
    const Real minus_square = -(angle * angle);
    Real odd = math::constant<Real>(inverse_factorials[2 * terms - 1]);
    Real even = math::constant<Real>(inverse_factorials[2 * terms]);
    for (int n = 2 * terms - 2; n > 0; n -= 2) {
      odd = math::fma(odd, minus_square, math::constant<Real>(inverse_factorials[n - 1]));
      even = math::fma(even, minus_square, math::constant<Real>(inverse_factorials[n]));
    }
    return {angle, angle * odd, minus_square * even};
  }
};

// An orbit with a clock of its own. A step is `begin_step`, `take_stage` for each stage, and `end_step`. They
// are apart so that a processor can work on several walkers at once.
template <class Real, int dimensions>
struct Walker {
  // v^2 r can exceed 2 for a moment while a planet swings past a star, so it matters that the test is made as
  // seldom as in the paper: ten times a period.
  static constexpr double time_between_tests = full_turn / 10;
  // With six steps a period, a close planet's step is 0.52 of its time scale. At 2, survival is 1% too low.
  static constexpr double caution = 4;
  // An encounter that needs shorter steps is so close that rounding in the planet's place spoils its energy.
  // float32 must then hand the orbit on to float64. There it means a pass within about 1e-8 of a star.
  static constexpr double shortest_step = math::is_float32<Real> ? 1e-3 : 1e-14;

  Body<Real, dimensions> body{};
  Binary<Real> binary{};
  Real longest_step = 0;  // In anomaly, far from the stars. At most 1/6 turn.
  Real periods_left = 0;
  Anomaly<Real> now{};
  Real angle = 0;  // Since the last pericentre. It only counts periods: `now` places the stars.
  Real until_test = math::constant<Real>(time_between_tests);
  Real last_rate_squared = 0;  // 0 before the first step.
  Real step = 0;
  Array<Turn<Real>, splitting::stages / 2> turns{};

  ORRERY_STEP_INLINE void begin_step() {
    choose_step();
    for (int stage = 0; stage < splitting::stages / 2; ++stage)
      turns[stage] = Turn<Real>::by(math::constant<Real>(splitting::drift(stage)) * step);
    kick(body, binary.stage(Real(0), now, math::constant<Real>(splitting::opening_kick) * step));
  }

  ORRERY_STEP_INLINE void take_stage(int index) {
    const Turn<Real>& turn = turns[2 * index < splitting::stages ? index : splitting::stages - 1 - index];
    const Real rise = math::fma(now.cosine, turn.sine, now.sine * turn.cosine_less_one);
    now = {now.sine + rise,
           now.cosine + math::fma(now.cosine, turn.cosine_less_one, -(now.sine * turn.sine))};
    const Stage<Real> stage =
        binary.stage(binary.time(turn.angle, rise), now, math::constant<Real>(splitting::kick(index)) * step);
    until_test -= stage.duration;
    drift(body, stage);
    kick(body, stage);
  }

  // Returns whether the planet is lost. If not, it has survived once `periods_left` is 0.
  ORRERY_STEP_INLINE auto end_step() {
    // Rounding would slowly carry the clock off the unit circle.
    const Real norm = math::fma(now.sine, now.sine, now.cosine * now.cosine);
    const Real correction = math::fma(norm, math::constant<Real>(-0.5), math::constant<Real>(1.5));
    now = {now.sine * correction, now.cosine * correction};

    const Real to_pericentre = math::constant<Real>(full_turn) - angle;
    const auto wraps = step >= to_pericentre;
    angle = math::select(wraps, step - to_pericentre, angle + step);
    periods_left = math::select(wraps, periods_left - 1, periods_left);

    const auto due = (until_test <= Real(0)) || (periods_left == Real(0));
    until_test -= math::constant<Real>(time_between_tests) *
                  math::floor(until_test * math::constant<Real>(1 / time_between_tests));
    return due && !is_bound(body);
  }

  // Whether the last step began in an encounter that this precision cannot follow.
  ORRERY_STEP_INLINE auto is_too_close() const {
    return last_rate_squared > math::constant<Real>(1 / (shortest_step * shortest_step));
  }

 private:
  // A light star's kicks are small, and so are their errors, so a planet may pass it in steps twice as long.
  ORRERY_STEP_INLINE Real light_star_care() const {
    const Real care = math::fma(binary.masses[1], Real(4), math::constant<Real>(0.25));
    return math::select(care < Real(1), care, Real(1));
  }

  // The square of the number of steps that `longest_step` must be cut into. For each star there are the rates
  // of the planet's passing it and of falling onto it.
  ORRERY_STEP_INLINE Real rate_squared() const {
    const Real pace = binary.time_per_anomaly(now);
    const Stage<Real> here = binary.stage(Real(0), now, pace);
    Real sum = 0;
    Real depth = 1;
    for (int index = 0; index < 2; ++index) {
      const Star<Real>& star = here.stars[index];
      const Real& lever = binary.levers[index];
      const Real nearness =
          math::rough_inverse_root(squared_norm(relative_to(star.x, star.y, body.position)));
      const Real passing = squared_norm(relative_to(-lever * now.sine, lever * binary.minor_axis * now.cosine,
                                                    scaled(body.velocity, pace)));
      sum += nearness * nearness *
             math::fma(nearness, star.pull, index == 0 ? passing : passing * light_star_care());
      depth = math::fma(nearness * nearness, binary.masses[index] * binary.masses[index], depth);
    }
    // A step's error in energy is the potential times its length to the fourth, so deep steps are cut finer.
    const Real fineness = math::rough_inverse_root(math::rough_inverse_root(depth));
    return math::fma(sum * fineness, math::constant<Real>(caution), Real(1));
  }

  // The rate is extrapolated to the middle of the step. An encounter then gets nearly the same steps on the
  // way out as on the way in, and their errors cancel instead of adding up to a drift.
  ORRERY_STEP_INLINE void choose_step() {
    const Real rate = rate_squared();
    const Real growth = math::select(last_rate_squared > Real(0), rate / last_rate_squared, Real(1));
    last_rate_squared = rate;
    step = longest_step * math::rough_inverse_root(rate * growth * math::rough_inverse_root(growth));
    // A planet that has become NaN moves on to the next test, and fails it.
    step = math::select(step < longest_step, step, longest_step);
    // The last step ends on the horizon.
    const Real to_pericentre = math::constant<Real>(full_turn) - angle;
    step = math::select((periods_left == Real(1)) && (step > to_pericentre), to_pericentre, step);
  }
};

}  // namespace orrery::physics
