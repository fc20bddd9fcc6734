#pragma once

// Simulated recordings, from equations that the fits know nothing of.

#include <cmath>

#include <orrery/core.hpp>
#include <orrery/core/random_stream.hpp>
#include <orrery/physics/identification/recording.hpp>
#include <orrery/physics/systems/chain.hpp>

namespace orrery::testing {

using Numbers = std::vector<double>;
using Motion = std::function<Numbers(double t, const Numbers& q, const Numbers& v)>;

// Newton's law for two unequal point masses, with a drag on each.
inline const physics::Chain<> two_links{{{1, 0.4}, {0.6, 0.3}}};
inline constexpr double two_links_drag = 0.08;
inline Numbers double_pendulum(double /*t*/, const Numbers& q, const Numbers& v) {
  const Numbers a = two_links.accelerations(q, v);
  return {a[0] - two_links_drag * v[0], a[1] - two_links_drag * v[1]};
}

// The pole's angle from hanging, then the cart's position. `force` is on the cart.
inline Numbers cart_pole(const Numbers& q, const Numbers& v, double force) {
  constexpr double cart = 1;
  constexpr double bob = 0.25;
  constexpr double length = 0.5;
  const double sine = std::sin(q[0]);
  const double cosine = std::cos(q[0]);
  const double sideways =
      (force - 0.3 * v[1] + bob * sine * (length * v[0] * v[0] + 9.81 * cosine)) / (cart + bob * sine * sine);
  return {-(9.81 * sine + sideways * cosine) / length, sideways};
}

inline double shaking(double t) {
  return 2 * (std::sin(1.9 * t) + std::sin(4.3 * t + 1) + std::sin(8.1 * t));
}

// The angle, then the spring's length.
inline Numbers spring_pendulum(double /*t*/, const Numbers& q, const Numbers& v) {
  return {-(9.81 * std::sin(q[0]) + 2 * v[0] * v[1]) / q[1],
          q[1] * v[0] * v[0] + 9.81 * std::cos(q[0]) - 45 * (q[1] - 0.5)};
}

// At 100 Hz, from rest. The velocities are recorded without noise.
inline physics::Recording record(const Motion& motion, Numbers q, double duration, double noise,
                                 std::uint64_t seed = 0) {
  const std::size_t n = q.size();
  physics::Recording recording{"simulated", {}, std::vector<Numbers>(n), std::vector<Numbers>(n)};
  RandomStream random(seed);
  Numbers v(n);
  const auto moved = [n](Numbers x, double h, const Numbers& rate) {
    for (std::size_t i = 0; i < n; ++i) x[i] += h * rate[i];
    return x;
  };
  constexpr int substeps = 40;
  constexpr double h = 0.01 / substeps;
  for (int sample = 0; sample <= 100 * duration; ++sample) {
    recording.times.push_back(sample / 100.0);
    for (std::size_t i = 0; i < n; ++i) {
      recording.positions[i].push_back(q[i] + noise * random.normal());
      recording.velocities[i].push_back(v[i]);
    }
    for (int step = 0; step < substeps; ++step) {  // By the midpoint method.
      const double t = sample / 100.0 + step * h;
      const Numbers half_v = moved(v, h / 2, motion(t, q, v));
      v = moved(v, h, motion(t + h / 2, moved(q, h / 2, v), half_v));
      q = moved(q, h, half_v);
    }
  }
  return recording;
}

inline physics::Recording without_velocities(physics::Recording recording) {
  recording.velocities.clear();
  return recording;
}

// The true accelerations at some states [rows, n].
inline Tensor accelerations_of(const Motion& motion, const Tensor& q, const Tensor& v) {
  Tensors rows;
  for (Index row = 0; row < q.size(0); ++row)
    rows.push_back(tensor(motion(0, select(q, 0, row).to_vector(), select(v, 0, row).to_vector())));
  return stack(rows);
}

inline double relative_miss(const Tensor& found, const Tensor& truth) {
  return (norm(found - truth) / norm(truth)).item();
}

}  // namespace orrery::testing
