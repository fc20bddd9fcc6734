#pragma once

#include "math.hpp"

// The equations of the restricted three-body problem, for any scalar type and in two or three dimensions. It
// needs no standard header, so that NVRTC can compile it.
//
// The clock is the binary's eccentric anomaly E, with t = E - e sin E. The stars' places then need no
// solution of Kepler's equation, and equal steps in E crowd around pericentre, so e = 0.99 costs no more than
// e = 0.
namespace orrery::physics {

constexpr double full_turn = 6.283185307179586;  // NOLINT(modernize-use-std-numbers)

template <class Item, int size>
struct Array {
  Item items[size];  // NOLINT(modernize-avoid-c-arrays)

  constexpr Item& operator[](int index) { return items[index]; }
  constexpr const Item& operator[](int index) const { return items[index]; }
};

// The six-stage, fourth-order Nystrom splitting of Blanes & Moan 2002. A step is an opening kick, then six
// pairs of a drift and a kick. Its last kick equals its opening one, and its last three drifts mirror its
// first three.
namespace splitting {
constexpr int stages = 6;
constexpr double a1 = 0.245298957184271, a2 = 0.604872665711080, a3 = 0.5 - a1 - a2;
constexpr double b1 = 0.0829844064174052, b2 = 0.396309801498368, b3 = -0.0390563049223486;
constexpr double opening_kick = b1;
constexpr double drift(int stage) { return Array<double, stages>{a1, a2, a3, a3, a2, a1}[stage]; }
constexpr double drift_end(int stage) {
  return Array<double, stages>{a1, a1 + a2, 0.5, 0.5 + a3, 1 - a1, 1}[stage];
}
constexpr double kick(int stage) {
  return Array<double, stages>{b2, b3, 1 - 2 * (b1 + b2 + b3), b3, b2, b1}[stage];
}
// With the next step's opening kick joined to the last.
constexpr double joined_kick(int stage) { return kick(stage) + (stage + 1 == stages ? opening_kick : 0); }
}  // namespace splitting

// The planet. It is barycentric, and the binary lies in the plane of the first two axes.
template <class Real, int dimensions>
struct Body {
  Array<Real, dimensions> position;
  Array<Real, dimensions> velocity;
};

template <class Real>
struct Star {
  Real x, y;
  Real pull;  // Its mass times the time that the kick stands for.
};

// A drift for `duration`, then a kick from the stars where they are at its end.
template <class Real>
struct Stage {
  Real duration;
  Array<Star<Real>, 2> stars;
};

// A value of the clock. The default is pericentre.
template <class Real>
struct Anomaly {
  Real sine = 0;
  Real cosine = 1;
};

template <class Real>
struct Binary {
  Binary() = default;
  Binary(const Real& e, const Real& mu)
      : e(e), minor_axis(math::sqrt((1 - e) * (1 + e))), masses{1 - mu, mu}, levers{-mu, 1 - mu} {}

  // The time in which the anomaly grows by `angle`, and its sine by `sine`.
  Real time(const Real& angle, const Real& sine) const { return angle - e * sine; }
  Real time_per_anomaly(const Anomaly<Real>& now) const { return 1 - e * now.cosine; }

  // `kick` is the span of anomaly that the kick stands for.
  ORRERY_STEP_INLINE Stage<Real> stage(const Real& duration, const Anomaly<Real>& end,
                                       const Real& kick) const {
    const Real x = end.cosine - e;
    const Real y = minor_axis * end.sine;
    const Real weight = kick * time_per_anomaly(end);
    return {duration,
            {Star<Real>{levers[0] * x, levers[0] * y, masses[0] * weight},
             Star<Real>{levers[1] * x, levers[1] * y, masses[1] * weight}}};
  }

  Real e, minor_axis;
  Array<Real, 2> masses;
  Array<Real, 2> levers;  // A star's position over the separation vector.
};

// The third axis goes first, since its term is the same for both stars.
template <class Real, int dimensions>
ORRERY_STEP_INLINE Real squared_norm(const Array<Real, dimensions>& vector) {
  if constexpr (dimensions == 3) {
    return math::fma(vector[1], vector[1], math::fma(vector[0], vector[0], vector[2] * vector[2]));
  } else {
    return math::fma(vector[1], vector[1], vector[0] * vector[0]);
  }
}

// `vector` less (x, y, 0).
template <class Real, int dimensions>
ORRERY_STEP_INLINE Array<Real, dimensions> relative_to(const Real& x, const Real& y,
                                                       Array<Real, dimensions> vector) {
  vector[0] -= x;
  vector[1] -= y;
  return vector;
}

template <class Real, int dimensions>
ORRERY_STEP_INLINE Array<Real, dimensions> scaled(Array<Real, dimensions> vector, const Real& factor) {
  for (int axis = 0; axis < dimensions; ++axis) vector[axis] *= factor;
  return vector;
}

template <class Real, int dimensions>
ORRERY_STEP_INLINE void drift(Body<Real, dimensions>& body, const Stage<Real>& stage) {
  for (int axis = 0; axis < dimensions; ++axis)
    body.position[axis] = math::fma(body.velocity[axis], stage.duration, body.position[axis]);
}

template <class Real, int dimensions>
ORRERY_STEP_INLINE void kick(Body<Real, dimensions>& body, const Stage<Real>& stage) {
  for (const Star<Real>& star : stage.stars.items) {
    const auto offset = relative_to(star.x, star.y, body.position);
    const Real strength = math::over_cube(-star.pull, squared_norm(offset));
    for (int axis = 0; axis < dimensions; ++axis)
      body.velocity[axis] = math::fma(offset[axis], strength, body.velocity[axis]);
  }
}

// Whether v^2 r <= 2. False for NaN. Scaling before squaring keeps the widest orbits from overflowing.
template <class Real, int dimensions>
ORRERY_STEP_INLINE auto is_bound(const Body<Real, dimensions>& body) {
  return squared_norm(scaled(body.position, squared_norm(body.velocity))) <= Real(4);
}

}  // namespace orrery::physics
