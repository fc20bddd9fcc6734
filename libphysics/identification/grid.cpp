#include "grid.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "pieces.hpp"

namespace orrery::physics::identification {
namespace {

std::string name_of_coordinate(const IdentifyOptions& options, Index i) {
  return i < std::ssize(options.names) ? options.names[i] : fmt::format("q{}", i + 1);
}

Curves smooth(std::span<const Recording> recordings, const IdentifyOptions& options,
              std::vector<std::string>& remarks) {
  Curves curves;
  for (const Recording& recording : recordings) {
    auto& own = curves.emplace_back();
    for (Index i = 0; i < std::ssize(recording.positions); ++i) {
      Samples positions = recording.positions[i];
      Samples velocities = recording.velocities.empty() ? Samples() : recording.velocities[i];
      if (i < options.angles) {
        for (Samples* samples : {&positions, &velocities})
          for (double& value : *samples) value *= options.degrees ? turn / 360 : 1;
        positions = unwrap(recording.times, positions);
      }
      const std::string place = fmt::format("{}, {}", recording.name, name_of_coordinate(options, i));
      try {
        own.emplace_back(recording.times, positions, velocities);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", place, error.what()));
      }
      if (own.back().wild_points > 0)
        remarks.push_back(fmt::format("{}: left out {} wild samples", place, own.back().wild_points));
      if (!velocities.empty() && own.back().velocities.empty())
        remarks.push_back(place + ": left out the velocities, which lag the positions or differ in scale");
    }
  }
  return curves;
}

// The longest time between the samples on either side, over all the coordinates.
double gap_at(const std::vector<SmoothCurve>& curves, double time) {
  double gap = 0;
  for (const SmoothCurve& curve : curves) {
    const auto next = std::upper_bound(curve.times.begin() + 1, curve.times.end() - 1, time);
    gap = std::max(gap, *next - *(next - 1));
  }
  return gap;
}

// Samples joined by straight lines, and held beyond the ends.
class Polyline {
 public:
  Polyline(const Samples& times, const Samples& values) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!std::isfinite(values[row])) continue;
      times_.push_back(times[row]);
      values_.push_back(values[row]);
    }
  }

  // The ends of the straight line that fits best over this step.
  std::pair<double, double> line_over(double start, double step) const {
    double mean = 0;
    double moment = 0;
    Index next = std::ranges::upper_bound(times_, start) - times_.begin();
    for (double from = 0; from < 1 && !times_.empty(); ++next) {
      const double to = next < std::ssize(times_) ? std::min((times_[next] - start) / step, 1.0) : 1;
      // Gauss's two points are exact here.
      for (const double share : {0.5 - 0.5 / std::numbers::sqrt3, 0.5 + 0.5 / std::numbers::sqrt3}) {
        if (to == from) break;
        const double place = std::lerp(from, to, share);
        const double part = (to - from) / 2 * before(next, start + place * step);
        mean += part;
        moment += part * (place - 0.5);
      }
      from = to;
    }
    return {mean - 6 * moment, mean + 6 * moment};
  }

 private:
  double before(Index next, double time) const {
    if (next == 0 || next == std::ssize(times_)) return next == 0 ? values_.front() : values_.back();
    return std::lerp(values_[next - 1], values_[next],
                     (time - times_[next - 1]) / (times_[next] - times_[next - 1]));
  }

  Samples times_, values_;
};

void fill_coordinate(Grid& grid, const Stretch& piece, const SmoothCurve& curve, Index i) {
  const double start = grid.times[piece.first];
  const double step = grid.scales.step;
  for (Index node = piece.first; node <= piece.last(); ++node) {
    const auto [position, velocity, acceleration] = curve.at(grid.times[node]);
    grid.states(node, i) = position;
    grid.states(node, grid.n + i) = velocity;
    grid.accelerations(node, i) = acceleration;
  }
  for (Index row = std::ranges::lower_bound(curve.times, start - 0.499 * step) - curve.times.begin();
       row < std::ssize(curve.times); ++row) {
    const Index node = piece.first + std::lround((curve.times[row] - start) / step);
    if (node > piece.last()) break;
    const SmoothCurve::State smoothed = curve.at(curve.times[row]);
    const auto add = [&](Index column, double residual) {
      if (!std::isfinite(residual)) return;
      grid.counts(node, column) += 1;
      grid.measured(node, column) += residual;
    };
    add(i, curve.positions[row] - smoothed.position);
    if (!curve.velocities.empty()) add(grid.n + i, curve.velocities[row] - smoothed.velocity);
  }
}

// An angle's centre is its circular mean. A zero that was set at a right angle to the vertical is kept, so
// that an even potential has no odd terms.
double centre_of(const Vector& values, bool is_angle) {
  if (!is_angle) return values.mean();
  const double across = values.array().sin().mean();
  const double along = values.array().cos().mean();
  const double centre = values[0] + std::remainder(std::atan2(across, along) - values[0], turn);
  const double square = turn / 4 * std::round(centre / (turn / 4));
  const double spread = std::sqrt(-2 * std::log(std::min(std::hypot(across, along), 1.0)));
  return std::abs(centre - square) < 0.3 * spread ? square : centre;
}

}  // namespace

Stretches cut(const Stretches& stretches, Index steps) {
  Stretches parts;
  for (const Stretch& whole : stretches) {
    const Index count = std::max<Index>(1, (whole.steps + steps / 2) / steps);
    for (Index part = 0; part < count; ++part) {
      const Index first = (whole.steps + 1) * part / count;
      parts.push_back({whole.first + first, (whole.steps + 1) * (part + 1) / count - first - 1});
    }
  }
  return parts;
}

Index count_steps(const Stretches& stretches) {
  Index steps = 0;
  for (const Stretch& stretch : stretches) steps += stretch.steps + 1;
  return steps;
}

Grid::Grid(std::span<const Recording> recordings, const IdentifyOptions& options,
           std::vector<std::string>& remarks)
    : n(std::ssize(recordings[0].positions)), angles(options.angles) {
  const Curves curves = smooth(recordings, options, remarks);
  scales = Scales::of(curves, angles);
  for (Index i = 0; i < n; ++i) {
    if (scales.swings[i] > 2 * scales.noise[i] && std::isfinite(scales.swings[i])) continue;
    throw InputError(
        fmt::format("{}: {} shows no smooth motion above its noise. It must move, with at least six samples "
                    "in each swing",
                    recordings[0].name, name_of_coordinate(options, i)));
  }

  const std::vector<Piece> chosen = choose_pieces(curves, scales, remarks);
  for (const Piece& piece : chosen)
    pieces.push_back({pieces.empty() ? 0 : pieces.back().last() + 1, piece.steps});
  const Index rows = count_steps(pieces);
  if (rows < steps_in(scales.period))
    throw InputError(
        fmt::format("{}: there are {:.3g} units of time of unbroken motion, and at least one period of "
                    "{:.3g} is needed",
                    recordings[0].name, duration_of(chosen, scales), scales.period));
  recording = times = Vector(rows);
  states = counts = measured = forces = Matrix::Zero(rows, 2 * n);
  accelerations.resize(rows, n);

  for (std::size_t index = 0; index < chosen.size(); ++index) {
    const Stretch& piece = pieces[index];
    const Recording& source = recordings[chosen[index].recording];
    const auto& own = curves[chosen[index].recording];
    const Index margin = steps_in(std::max(scales.period / 20, scales.interval));
    for (Index step = 0; step <= piece.steps; ++step) {
      const double time = chosen[index].start + static_cast<double>(step) * scales.step;
      recording[piece.first + step] = static_cast<double>(chosen[index].recording);
      times[piece.first + step] = time;
      trusted.push_back(std::min(step, piece.steps - step) >= margin &&
                        gap_at(own, time) <= std::max(scales.period / 6, 2.5 * scales.interval));
    }
    for (Index i = 0; i < n; ++i) fill_coordinate(*this, piece, own[i], i);
    for (Index i = 0; i < std::ssize(source.forces); ++i) {
      const Polyline force(source.times, source.forces[i]);
      for (Index node = piece.first; node <= piece.last(); ++node)
        std::tie(forces(node, i), forces(node, n + i)) = force.line_over(times[node], scales.step);
    }
  }
  measured = states + measured.cwiseQuotient(counts.cwiseMax(1));

  centres.resize(n);
  for (Index i = 0; i < n; ++i) {
    centres[i] = centre_of(states.col(i), i < angles);
    if (!forces.col(i).isZero(0)) force_columns.push_back(i);
  }
  forces_are_placed = force_columns.empty() || std::ssize(recordings[0].forces) == n;
}

Index Grid::steps_in(double time) const { return std::max<Index>(1, std::lround(time / scales.step)); }

}  // namespace orrery::physics::identification
