#pragma once

#include "family.hpp"

namespace orrery::physics::identification {

// Where friction may act: on the speed v . direction. Each kind has the penalty of its coefficient.
struct Channel {
  Vector direction;
  double viscous, dry, quadratic;
  std::string name;
};

// How the recorded forces reach the coordinates.
struct Wiring {
  Indices driven;  // The coordinate of each of the grid's force columns.
  // Whether a torque also pushes back on the angle before its own, as a motor between two links does when
  // their angles are absolute.
  bool reacts = false;

  // As for a parameter. A motion that hardly tells the two apart must not decide by chance.
  double penalty() const { return reacts ? 100 : 0; }
};

// Every way that the grid's forces might be wired, the plainest first.
std::vector<Wiring> possible_wirings(const Grid& grid);

// The parameters of friction and of the applied forces, which every family of machines has. They are three
// coefficients for each channel, then the softness of dry friction, the drag, and a gain for each force.
class OutsideForces {
 public:
  OutsideForces(const Grid& grid, std::vector<Channel> channels, Wiring wiring, Parameters& parameters);

  // Once the size of the machine is known, from this typical mass matrix, sets the parameters' scales and
  // pins the first gain.
  void calibrate(const Matrix& mass, Parameters& parameters, Estimate& estimate);
  // A machine with friction and drive, and no series yet.
  Machine machine(const Tensor& values) const;

  Index viscous_index(Index channel) const { return first_ + channel; }
  Index softness_index() const { return first_ + 3 * std::ssize(channels_); }
  Index drag_index() const { return softness_index() + 1; }
  Index gain_index(Index force) const { return drag_index() + 1 + force; }
  const Wiring& wiring() const { return wiring_; }

 private:
  const Grid& grid_;
  std::vector<Channel> channels_;
  Wiring wiring_;
  Index first_;
  Matrix directions_;  // [n, channels]
  Vector speeds_;      // Of each channel, RMS.
  Vector mobilities_;  // Its acceleration under a unit force.
};

}  // namespace orrery::physics::identification
