#pragma once

#include <array>
#include <cstddef>

#include <xsimd/xsimd.hpp>

#include "stepping.hpp"

// Moves one orbit's numbers into and out of a lane of SIMD batches.
namespace orrery::physics {

template <class Real>
void set_lane(xsimd::batch<Real>& batch, std::size_t lane, double value) {
  std::array<Real, xsimd::batch<Real>::size> values;
  batch.store_unaligned(values.data());
  values[lane] = static_cast<Real>(value);
  batch = xsimd::batch<Real>::load_unaligned(values.data());
}

template <class Real>
void set_lane(Planet<xsimd::batch<Real>>& planets, std::size_t lane, const Planet<>& planet) {
  for (std::size_t axis = 0; axis < planet.position.size(); ++axis) {
    set_lane(planets.position[axis], lane, planet.position[axis]);
    set_lane(planets.velocity[axis], lane, planet.velocity[axis]);
  }
}

template <class Real>
void set_lane(Stage<xsimd::batch<Real>>& stages, std::size_t lane, const Stage<double>& stage) {
  set_lane(stages.duration, lane, stage.duration);
  for (std::size_t index = 0; index < stage.stars.size(); ++index) {
    set_lane(stages.stars[index].x, lane, stage.stars[index].x);
    set_lane(stages.stars[index].y, lane, stage.stars[index].y);
    set_lane(stages.stars[index].pull, lane, stage.stars[index].pull);
  }
}

template <class Real>
Planet<> get_lane(const Planet<xsimd::batch<Real>>& planets, std::size_t lane) {
  Planet<> planet{};
  for (std::size_t axis = 0; axis < planet.position.size(); ++axis) {
    planet.position[axis] = planets.position[axis].get(lane);
    planet.velocity[axis] = planets.velocity[axis].get(lane);
  }
  return planet;
}

}  // namespace orrery::physics
