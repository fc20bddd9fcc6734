#include <cmath>

#include <boost/algorithm/string/predicate.hpp>
#include <erfa.h>
#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/detector.hpp>
#include <orrery/physics/gw/parameters.hpp>

#include "geometry.hpp"

namespace orrery::physics::gw {
namespace {

// From the sites' surveyed positions and arm directions, on the WGS-84 ellipsoid.
constexpr std::array<Detector, most_detectors> detectors{{
    {"H1",
     {-2161414.92636, -3834695.17889, 4600350.22664},
     {-0.22389266154, 0.79983062746, 0.55690487831},
     {-0.91397818574, 0.02609403989, -0.40492342125}},
    {"L1",
     {-74276.04472, -5496283.71971, 3224257.01744},
     {-0.95457412153, -0.14158077340, -0.26218911324},
     {0.29774156894, -0.48791033647, -0.82054461286}},
    {"V1",
     {4546374.09900, 842989.69763, 4378576.96241},
     {-0.70045821479, 0.20848948619, 0.68256166277},
     {-0.05379255368, -0.96908180549, 0.24080451708}},
}};

}  // namespace

double sidereal_time(double gps_time) {
  constexpr double gps_epoch = 2444244.5;  // Julian date.
  constexpr double day = 86400;
  const double tai = gps_time + 19;
  // TAI - UTC depends on the date in UTC, so a first guess at it is corrected once.
  double leap_seconds = 19;
  for (int pass = 0; pass < 2; ++pass) {
    int year = 0;
    int month = 0;
    int date = 0;
    double fraction = 0;
    // A positive status only warns that the table of leap seconds may be out of date.
    if (!std::isfinite(gps_time) ||
        eraJd2cal(gps_epoch, (tai - leap_seconds) / day, &year, &month, &date, &fraction) != 0 ||
        eraDat(year, month, date, fraction, &leap_seconds) < 0)
      throw InputError(fmt::format("{} is not a GPS time", gps_time));
  }
  return eraGmst82(gps_epoch, (tai - leap_seconds) / day);
}

WaveFrame::WaveFrame(double ra, double dec, double psi, double sidereal_time) {
  const Angle longitude = Angle::of(ra - sidereal_time);
  const Angle polar = Angle::of(dec).complement();
  const Angle turn = Angle::of(psi);
  // Before the rotations x points south and y east. At psi = 0 the axes point west and north.
  const auto on_sky = [&](const Vector& a) { return about_z(about_y(a, polar), longitude); };
  to_source = direction(polar, longitude);
  first_axis = on_sky({-turn.sin, -turn.cos, 0});
  second_axis = on_sky({-turn.cos, turn.sin, 0});
}

Response Detector::response(const WaveFrame& frame) const {
  const double x_first = dot(x_arm, frame.first_axis);
  const double x_second = dot(x_arm, frame.second_axis);
  const double y_first = dot(y_arm, frame.first_axis);
  const double y_second = dot(y_arm, frame.second_axis);
  return {(square(x_first) - square(x_second) - square(y_first) + square(y_second)) / 2,
          x_first * x_second - y_first * y_second, -dot(vertex, frame.to_source) / speed_of_light};
}

double Detector::light_time(const Detector& other) const {
  return std::hypot(vertex[0] - other.vertex[0], vertex[1] - other.vertex[1], vertex[2] - other.vertex[2]) /
         speed_of_light;
}

const Detector& detector(std::string_view name) {
  for (const Detector& known : detectors) {
    if (boost::iequals(name, known.name)) return known;
  }
  throw InputError(fmt::format("there is no detector \"{}\"; give H1, L1 or V1", name));
}

}  // namespace orrery::physics::gw
