#pragma once

#include "adaptive.hpp"

// Orbits as one thread of a GPU follows them, a stretch at a time. The host fills in the same structures.
// Like stepping.hpp, this needs no standard header.
namespace orrery::physics {

enum class Fate { open, lost, survived, too_close };

// One stage of the fixed steps, which is the same for every binary. A table for each would not fit the cache.
template <class Real>
struct ClockStage {
  Real angle, rise;  // How much the anomaly and its sine grow.
  Anomaly<Real> end;
  Real kick;
};

// Its velocity is one opening kick ahead, since each step's last kick is joined to the next one's first.
template <class Real, int dimensions>
struct DistantOrbit {
  Body<Real, dimensions> body;
  Binary<Real> binary;
  Real close_radius_squared;
  int periods_left;
  Fate fate;

  // One that comes too close is left as it was at the start of that period.
  void advance(int periods, const ClockStage<Real>* clock, int steps) {
    for (; periods > 0 && fate == Fate::open; --periods) {
      Body<Real, dimensions> planet = body;
      for (int step = 0; step < steps && fate == Fate::open; ++step) {
        for (int index = 0; index < splitting::stages; ++index) {
          const ClockStage<Real>& tick = clock[step * splitting::stages + index];
          const Stage<Real> stage = binary.stage(binary.time(tick.angle, tick.rise), tick.end, tick.kick);
          drift(planet, stage);
          kick(planet, stage);
        }
        if (!is_bound(planet)) fate = Fate::lost;
        if (squared_norm(planet.position) < close_radius_squared) fate = Fate::too_close;
      }
      if (fate != Fate::open) return;
      body = planet;
      if (--periods_left == 0) fate = Fate::survived;
    }
  }
};

template <class Real, int dimensions>
struct CloseOrbit {
  Walker<Real, dimensions> walker;
  Fate fate;

  void advance(int steps) {
    for (; steps > 0 && fate == Fate::open; --steps) {
      walker.begin_step();
      // Unrolled, so that the walker's turns can stay in registers.
      take_stages<0>();
      fate = walker.end_step()          ? Fate::lost
             : walker.periods_left == 0 ? Fate::survived
             : walker.is_too_close()    ? Fate::too_close
                                        : Fate::open;
    }
  }

  template <int index>
  ORRERY_STEP_INLINE void take_stages() {
    walker.take_stage(index);
    if constexpr (index + 1 < splitting::stages) take_stages<index + 1>();
  }
};

}  // namespace orrery::physics
