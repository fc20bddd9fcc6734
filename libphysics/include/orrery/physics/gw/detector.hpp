#pragma once

#include <array>
#include <string_view>

namespace orrery::physics::gw {

inline constexpr int most_detectors = 3;

// Greenwich mean sidereal time in radians, from 0 to 2 pi. Like LAL, it takes UTC for UT1.
double sidereal_time(double gps_time);
inline constexpr double sidereal_rate = 7.2921158553e-5;  // Radians per second.

// A source's direction and the axes of its polarisation, in coordinates fixed to the Earth.
struct WaveFrame {
  WaveFrame(double ra, double dec, double psi, double sidereal_time);

  std::array<double, 3> to_source, first_axis, second_axis;
};

// A detector records plus h+ + cross hx, `delay` seconds after the wave passes the Earth's centre.
struct Response {
  double plus, cross, delay;
};

struct Detector {
  std::string_view name;
  std::array<double, 3> vertex;  // Metres from the Earth's centre.
  std::array<double, 3> x_arm, y_arm;

  Response response(const WaveFrame& frame) const;
  // Seconds that light takes from here to there.
  double light_time(const Detector& other) const;
};

// H1, L1 or V1, in either case. Anything else is an InputError.
const Detector& detector(std::string_view name);

}  // namespace orrery::physics::gw
