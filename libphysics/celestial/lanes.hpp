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

template <class Real, int dimensions>
void set_lane(Body<xsimd::batch<Real>, dimensions>& bodies, std::size_t lane, const Body<double, 3>& body) {
  for (int axis = 0; axis < dimensions; ++axis) {
    set_lane(bodies.position[axis], lane, body.position[axis]);
    set_lane(bodies.velocity[axis], lane, body.velocity[axis]);
  }
}

template <class Real>
void set_lane(Stage<xsimd::batch<Real>>& stages, std::size_t lane, const Stage<double>& stage) {
  set_lane(stages.duration, lane, stage.duration);
  for (int index = 0; index < 2; ++index) {
    set_lane(stages.stars[index].x, lane, stage.stars[index].x);
    set_lane(stages.stars[index].y, lane, stage.stars[index].y);
    set_lane(stages.stars[index].pull, lane, stage.stars[index].pull);
  }
}

template <class Real>
void set_lane(Binary<xsimd::batch<Real>>& binaries, std::size_t lane, const Binary<double>& binary) {
  set_lane(binaries.e, lane, binary.e);
  set_lane(binaries.minor_axis, lane, binary.minor_axis);
  for (int index = 0; index < 2; ++index) {
    set_lane(binaries.masses[index], lane, binary.masses[index]);
    set_lane(binaries.levers[index], lane, binary.levers[index]);
  }
}

template <class Real, int dimensions>
Body<double, 3> get_lane(const Body<xsimd::batch<Real>, dimensions>& bodies, std::size_t lane) {
  Body<double, 3> body{};
  for (int axis = 0; axis < dimensions; ++axis) {
    body.position[axis] = bodies.position[axis].get(lane);
    body.velocity[axis] = bodies.velocity[axis].get(lane);
  }
  return body;
}

}  // namespace orrery::physics
