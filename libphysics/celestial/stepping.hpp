#pragma once

#include <array>
#include <cstddef>

#include <orrery/physics/survival.hpp>

#include "math.hpp"

// The equations of the restricted three-body problem, for any scalar type and in two or three dimensions.
//
// The clock is the binary's eccentric anomaly E, with t = E - e sin E. The stars' places then need no
// solution of Kepler's equation, and equal steps in E crowd around pericentre, so e = 0.99 costs no more than
// e = 0.
namespace orrery::physics {

// The six-stage, fourth-order Nystrom splitting of Blanes & Moan 2002. A step is an opening kick, then six
// pairs of a drift and a kick. Its last kick equals its opening one.
namespace splitting {
constexpr int stages = 6;
constexpr double a1 = 0.245298957184271, a2 = 0.604872665711080, a3 = 0.5 - a1 - a2;
constexpr double b1 = 0.0829844064174052, b2 = 0.396309801498368, b3 = -0.0390563049223486;
constexpr double opening_kick = b1;
constexpr std::array<double, stages> drift_ends{a1, a1 + a2, 0.5, 0.5 + a3, 1 - a1, 1};
constexpr std::array<double, stages> kicks{b2, b3, 1 - 2 * (b1 + b2 + b3), b3, b2, b1};
}  // namespace splitting

template <class Real>
struct Star {
  Real x, y;
  Real pull;  // Its mass times the time that the kick stands for.
};

// A drift for `duration`, then a kick from the stars where they are at its end.
template <class Real>
struct Stage {
  Real duration;
  std::array<Star<Real>, 2> stars;
};

// A value of the clock.
template <class Real>
struct Anomaly {
  Real angle, sine, cosine;

  static Anomaly at(const Real& angle) {
    const auto [sine, cosine] = math::sincos(angle);
    return {angle, sine, cosine};
  }
};

template <class Real>
struct Binary {
  Binary(const Real& e, const Real& mu)
      : e(e), minor_axis(math::sqrt((1 - e) * (1 + e))), masses{1 - mu, mu}, levers{-mu, 1 - mu} {}

  Real time(const Anomaly<Real>& now) const { return now.angle - e * now.sine; }
  Real time_per_anomaly(const Anomaly<Real>& now) const { return 1 - e * now.cosine; }

  // `kick` is the span of anomaly that the kick stands for.
  Stage<Real> stage(const Anomaly<Real>& from, const Anomaly<Real>& to, const Real& kick) const {
    const auto star = [&](int index) {
      return Star<Real>{levers[index] * (to.cosine - e), levers[index] * minor_axis * to.sine,
                        masses[index] * kick * time_per_anomaly(to)};
    };
    return {time(to) - time(from), {star(0), star(1)}};
  }

  Real e, minor_axis;
  std::array<Real, 2> masses;
  std::array<Real, 2> levers;  // A star's position over the separation vector.
};

template <class Real, std::size_t dimensions>
[[gnu::always_inline]] inline Real squared_norm(const std::array<Real, dimensions>& vector) {
  Real sum = vector[0] * vector[0];
  for (std::size_t axis = 1; axis < dimensions; ++axis) sum = math::fma(vector[axis], vector[axis], sum);
  return sum;
}

template <class Real, std::size_t dimensions>
[[gnu::always_inline]] inline std::array<Real, dimensions> towards(const Star<Real>& star,
                                                                   const Planet<Real, dimensions>& planet) {
  std::array<Real, dimensions> offset{star.x - planet.position[0], star.y - planet.position[1]};
  if constexpr (dimensions == 3) offset[2] = -planet.position[2];
  return offset;
}

template <class Real, std::size_t dimensions>
[[gnu::always_inline]] inline void drift(Planet<Real, dimensions>& planet, const Stage<Real>& stage) {
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    planet.position[axis] = math::fma(planet.velocity[axis], stage.duration, planet.position[axis]);
}

template <class Real, std::size_t dimensions>
[[gnu::always_inline]] inline void kick(Planet<Real, dimensions>& planet, const Stage<Real>& stage) {
  for (const Star<Real>& star : stage.stars) {
    const auto offset = towards(star, planet);
    const Real strength = math::over_cube(star.pull, squared_norm(offset));
    for (std::size_t axis = 0; axis < dimensions; ++axis)
      planet.velocity[axis] = math::fma(offset[axis], strength, planet.velocity[axis]);
  }
}

// Whether v^2 r <= 2. False for NaN. Scaling before squaring keeps the widest orbits from overflowing.
template <class Real, std::size_t dimensions>
[[gnu::always_inline]] inline auto is_bound(const Planet<Real, dimensions>& planet) {
  const Real speed_squared = squared_norm(planet.velocity);
  std::array<Real, dimensions> scaled = planet.position;
  for (Real& component : scaled) component *= speed_squared;
  return squared_norm(scaled) <= Real(4);
}

}  // namespace orrery::physics
