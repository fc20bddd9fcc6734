#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace orrery::physics {

// One value for each time of a recording. NaN is a value that is missing.
using Samples = std::vector<double>;

// One run of a machine, as it was measured.
struct Recording {
  std::string name;  // For messages.
  Samples times;     // They may be uneven, but never decrease.
  // For each coordinate, angles first. Angles may be wrapped, and have any zero.
  std::vector<Samples> positions;
  // None, or one for each coordinate, which is empty if that was not measured.
  std::vector<Samples> velocities;
  // The same. If there are fewer than coordinates, the fit finds the coordinates that they act on. Straight
  // lines join the samples.
  std::vector<Samples> forces;
};

// Angles in radians, with whole turns added so that they are continuous. Gaps are crossed at the speed that
// is seen on either side.
Samples unwrap(std::span<const double> times, Samples angles);

// Whether these values make no sense as radians: they wrap at 360, or jump by radians from one sample to the
// next, or are pulled back by a force that lasts for many turns and is none of the recorded `forces`.
bool can_only_be_degrees(std::span<const double> times, std::span<const double> angles,
                         std::span<const Samples> forces = {});

// A point that was followed through a video.
struct Track {
  Samples x, y;
};

struct Circle {
  std::array<double, 2> centre{};
  double radius = 0;
  double scatter = 0;  // The median distance of the points from it.
};

// The circle nearest to a track's points, of which a few may be wild. None if they lie on a line.
std::optional<Circle> fit_circle(const Track& track);

// The angle of each link of a pendulum from the downward vertical, in radians and positive towards +x, from
// its bobs in order from the pivot. Down is towards -y or +y, whichever side of the pivot the first bob
// favours.
std::vector<Samples> link_angles(std::span<const Track> bobs, std::array<double, 2> pivot);

}  // namespace orrery::physics
