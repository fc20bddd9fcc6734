#include <algorithm>
#include <cmath>

#include <orrery/physics/identification/recording.hpp>
#include <orrery/physics/identification/smooth_curve.hpp>

#include "algebra.hpp"

namespace orrery::physics {
namespace {

using namespace identification;

Indices present_in(std::span<const double> values) {
  Indices present;
  for (Index row = 0; row < std::ssize(values); ++row)
    if (std::isfinite(values[row])) present.push_back(row);
  return present;
}

// The share of the accelerations' variance that the angle's sine and cosine explain, beyond what its speed
// and the forces do, if the angle is in this unit.
double share_explained(const SmoothCurve& angle, double unit, std::span<const double> times,
                       std::span<const Samples> forces) {
  const Index sine = 2 + std::ssize(forces);
  Matrix gram = Matrix::Zero(sine + 3, sine + 3);
  Vector line(gram.rows());
  for (std::size_t row = 0; row < times.size(); row += times.size() / 20'000 + 1) {
    const auto [position, velocity, acceleration] = angle.at(times[row]);
    line.head(2) << 1, velocity;
    for (Index i = 0; i < std::ssize(forces); ++i) line[2 + i] = forces[i].empty() ? 0 : forces[i][row];
    line.tail(3) << std::sin(unit * position), std::cos(unit * position), acceleration;
    if (line.allFinite()) gram += line * line.transpose();
  }
  gram.diagonal() = (gram.diagonal().array() > 0).select((1 + 1e-9) * gram.diagonal(), 1);
  const std::optional<Matrix> factor = cholesky_factor(gram);
  return factor ? factor->row(sine + 2).segment(sine, 2).squaredNorm() / gram(sine + 2, sine + 2) : 0;
}

}  // namespace

Samples unwrap(std::span<const double> times, Samples angles) {
  const Indices rows = present_in(angles);
  const Index count = std::ssize(rows);
  std::vector<double> speeds;  // Of the step after each row.
  bool jumps = false;
  for (Index i = 0; i + 1 < count; ++i) {
    const double change = angles[rows[i + 1]] - angles[rows[i]];
    const double time = times[rows[i + 1]] - times[rows[i]];
    jumps = jumps || std::abs(change) > turn / 2;
    speeds.push_back(time > 0 ? std::remainder(change, turn) / time : 0);
  }
  if (!jumps) return angles;

  // Medians, so that a wild point, which spoils two speeds, does not slip the others by a turn.
  const auto speed_from = [&](Index first) {
    first = std::clamp<Index>(first, 0, std::max<Index>(count - 6, 0));
    return median({speeds.begin() + first, speeds.begin() + std::min(first + 5, count - 1)});
  };
  for (Index i = 1; i < count; ++i) {
    const double speed = (speed_from(i - 6) + speed_from(i)) / 2;
    std::vector<double> expected;
    for (Index earlier = std::max<Index>(i - 3, 0); earlier < i; ++earlier)
      expected.push_back(angles[rows[earlier]] + speed * (times[rows[i]] - times[rows[earlier]]));
    angles[rows[i]] += turn * std::round((median(expected) - angles[rows[i]]) / turn);
  }
  return angles;
}

bool can_only_be_degrees(std::span<const double> times, std::span<const double> angles,
                         std::span<const Samples> forces) {
  const Indices rows = present_in(angles);
  if (rows.size() < SmoothCurve::fewest_samples) return false;
  const auto [least, most] = std::ranges::minmax(rows, {}, [&](Index row) { return angles[row]; });
  const double range = angles[most] - angles[least];
  if (range < 1.1 * turn) return false;

  Index leaps = 0;
  std::vector<double> intervals;
  for (std::size_t i = 1; i < rows.size(); ++i) intervals.push_back(times[rows[i]] - times[rows[i - 1]]);
  const double usual = median(intervals);
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (intervals[i - 1] > 1.5 * usual) continue;
    const double change = std::abs(angles[rows[i]] - angles[rows[i - 1]]);
    if (change > 300 && range <= 361) return true;
    leaps += change > turn / 4 ? 1 : 0;
  }
  if (leaps > std::ssize(rows) / 5) return true;

  // A link that tumbles also covers many turns, but its weight then pulls to and fro within each of them.
  const SmoothCurve curve(times, angles);
  return share_explained(curve, turn / 360, times, forces) >
         0.02 + 3 * share_explained(curve, 1, times, forces);
}

// Gauss-Newton on the distances, from Kasa's algebraic fit, which alone makes a short arc's circle too small.
std::optional<Circle> fit_circle(const Track& track) {
  Indices rows = present_in(track.x);
  std::erase_if(rows, [&](Index row) { return !std::isfinite(track.y[row]); });
  const Index count = std::ssize(rows);
  if (count < 4) return std::nullopt;
  Matrix points(count, 2);
  for (Index i = 0; i < count; ++i) points.row(i) << track.x[rows[i]], track.y[rows[i]];
  const Eigen::RowVector2d middle = points.colwise().mean();
  points.rowwise() -= middle;

  // Each row has three slopes and then what they should add up to.
  Matrix lines(count, 4);
  const auto least_squares = [&]() -> Vector {
    Matrix gram = Matrix::Zero(4, 4);
    add_gram(gram, lines);
    return solve_positive(gram.topLeftCorner(3, 3), gram.bottomLeftCorner(1, 3).transpose());
  };
  lines << 2 * points, Vector::Ones(count), points.rowwise().squaredNorm();
  Vector circle = least_squares();
  circle[2] = std::sqrt(circle[2] + circle.head(2).squaredNorm());
  double scatter = 0;
  for (int iteration = 0; iteration < 30 && circle.allFinite(); ++iteration) {
    const Matrix arms = points.rowwise() - circle.head(2).transpose();
    const Vector lengths = arms.rowwise().norm();
    const Vector misses = lengths.array() - circle[2];
    const Vector sizes = misses.cwiseAbs();
    scatter = median({sizes.begin(), sizes.end()});
    lines << lengths.cwiseInverse().asDiagonal() * arms, Vector::Ones(count), misses;
    const double tolerated = 4 * scatter + 1e-12 * circle[2];
    lines = (1 + (misses / tolerated).array().square()).rsqrt().matrix().asDiagonal() * lines;
    circle += least_squares();
  }
  if (!circle.allFinite()) return std::nullopt;
  return Circle{{circle[0] + middle[0], circle[1] + middle[1]}, circle[2], scatter};
}

std::vector<Samples> link_angles(std::span<const Track> bobs, std::array<double, 2> pivot) {
  double height = 0;
  for (const Index row : present_in(bobs[0].y)) height += bobs[0].y[row] - pivot[1];
  const double down = height > 0 ? 1 : -1;
  std::vector<Samples> angles(bobs.size());
  for (std::size_t row = 0; row < bobs[0].x.size(); ++row) {
    std::array<double, 2> joint = pivot;
    for (std::size_t link = 0; link < bobs.size(); ++link) {
      const std::array bob{bobs[link].x[row], bobs[link].y[row]};
      angles[link].push_back(std::atan2(bob[0] - joint[0], down * (bob[1] - joint[1])));
      joint = bob;
    }
  }
  return angles;
}

}  // namespace orrery::physics
