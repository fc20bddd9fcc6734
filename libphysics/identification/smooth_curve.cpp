#include <algorithm>
#include <cmath>
#include <numeric>

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <fmt/core.h>

#include <orrery/physics/identification/smooth_curve.hpp>

#include "algebra.hpp"

namespace orrery::physics {
namespace {

using namespace identification;
using Eigen::Matrix4d;
using Eigen::Vector4d;

// Of the position and its three derivatives over a time t.
Matrix4d transition(double t) {
  return Matrix4d{{1, t, t * t / 2, t * t * t / 6}, {0, 1, t, t * t / 2}, {0, 0, 1, t}, {0, 0, 0, 1}};
}

// Over a time t, white noise in the fourth derivative adds the covariance D Q D, with D the diagonal of
// `growth`.
const Matrix4d unit_covariance{{1. / 252, 1. / 72, 1. / 30, 1. / 24},
                               {1. / 72, 1. / 20, 1. / 8, 1. / 6},
                               {1. / 30, 1. / 8, 1. / 3, 1. / 2},
                               {1. / 24, 1. / 6, 1. / 2, 1}};

Vector4d growth(double t) { return std::sqrt(t) * Vector4d{t * t * t, t * t, t, 1}; }

// Its square is the inverse of that covariance.
Matrix4d whitening(double t) {
  static const Matrix4d unit = Matrix4d(unit_covariance.llt().matrixL()).inverse();
  return unit * growth(t).cwiseInverse().asDiagonal();
}

// Householder's reflections, which clear what lies below the diagonal of the first `columns`.
template <class Block>
void triangulate(Block& block, Index columns) {
  for (Index column = 0; column < columns; ++column) {
    Eigen::Matrix<double, Block::RowsAtCompileTime, 1> normal = block.col(column);
    normal.head(column).setZero();
    const double length = std::copysign(normal.norm(), normal[column]);
    if (length == 0) continue;
    normal[column] += length;
    const auto along = (normal.transpose().lazyProduct(block) / (length * normal[column])).eval();
    block -= normal.lazyProduct(along);
  }
}

// The square-root information form (Bierman 1977), which needs no first guess and crosses gaps of any length.
// The `width` of the smoothing is in intervals.
class Smoother {
 public:
  explicit Smoother(const SmoothCurve& curve) : curve_(curve) {}

  struct Evidence {
    double deviance;  // -2 log likelihood, less a constant.
    double noise;
  };

  // With `states`, it also solves for those of the `rows`.
  Evidence run(const Indices& rows, double width,
               std::vector<std::array<double, 4>>* states = nullptr) const {
    const double stiffness = std::pow(width, 4);
    // Columns: the last state, the next state, and the right-hand side.
    Eigen::Matrix<double, 10, 9, Eigen::RowMajor> block;
    Eigen::Matrix<double, 4, 5> known = Eigen::Matrix<double, 4, 5>::Zero();
    std::vector<Eigen::Matrix<double, 4, 5>> steps_back;
    if (states != nullptr) steps_back.reserve(rows.size());
    double squares = 0;
    double log_volume = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      block.setZero();
      if (i == 0) {
        block.topLeftCorner<4, 4>() = stiffness * Matrix4d::Identity();
      } else {
        const double gap = (curve_.times[rows[i]] - curve_.times[rows[i - 1]]) / curve_.interval;
        const Matrix4d weights = stiffness * whitening(gap);
        block.topLeftCorner<4, 8>() << -weights * transition(gap), weights;
      }
      block.block<4, 4>(4, 0) = known.leftCols<4>();
      block.block<4, 1>(4, 8) = known.col(4);
      block(8, 4) = 1;
      block(8, 8) = curve_.positions[rows[i]] - curve_.positions[0];
      if (!curve_.velocities.empty() && std::isfinite(curve_.velocities[rows[i]])) {
        block(9, 5) = curve_.noise / (curve_.velocity_noise * curve_.interval);
        block(9, 8) = curve_.noise / curve_.velocity_noise * curve_.velocities[rows[i]];
      }
      triangulate(block, 8);
      squares += block.col(8).tail<2>().squaredNorm();
      log_volume += std::log(std::abs((block.diagonal().head<4>() / stiffness).prod()));
      known = block.block<4, 5>(4, 4);
      if (states != nullptr && i > 0)
        steps_back.push_back(solved(block.topLeftCorner<4, 4>(), block.topRightCorner<4, 5>()));
    }
    if (states != nullptr) {
      states->resize(rows.size());
      Vector4d state = solved(known.leftCols<4>(), known).col(4);
      for (std::size_t i = rows.size(); i-- > 0;) {
        (*states)[i] = {state[0] + curve_.positions[0], state[1], state[2], state[3]};
        if (i > 0) state = steps_back[i - 1].col(4) - steps_back[i - 1].leftCols<4>() * state;
      }
    }
    log_volume += std::log(std::abs(known.diagonal().prod()));
    const auto freedom = static_cast<double>(rows.size() - 4);
    return {freedom * std::log(squares) + 2 * log_volume, std::sqrt(squares / freedom)};
  }

  // By a scan that narrows, on a few excerpts.
  double likeliest_width() const {
    constexpr Index excerpts = 4;
    constexpr Index excerpt_length = 1'000;
    const Index count = std::ssize(curve_.times);
    const Index spacing = std::max(count / excerpts, excerpt_length);
    Indices rows;
    for (Index row = 0; row < count; ++row)
      if (row % spacing < excerpt_length) rows.push_back(row);
    double best = 0;
    double least = HUGE_VAL;
    const auto attempt = [&](double log_width) {
      const double deviance = run(rows, std::exp2(log_width)).deviance;
      if (deviance < least) std::tie(best, least) = std::pair(log_width, deviance);
    };
    for (int power = -2; power <= 8; ++power) attempt(power);
    for (const double offset : {0.5, 0.25, 0.125})
      for (const double log_width : {best - offset, best + offset}) attempt(log_width);
    return std::exp2(best);
  }

 private:
  static Eigen::Matrix<double, 4, 5> solved(const Matrix4d& upper, Eigen::Matrix<double, 4, 5> sides) {
    for (Index row = 3; row >= 0; --row) {
      for (Index later = row + 1; later < 4; ++later) sides.row(row) -= upper(row, later) * sides.row(later);
      sides.row(row) /= upper(row, row);
    }
    return sides;
  }

  const SmoothCurve& curve_;
};

void keep_only(const Indices& rows, std::initializer_list<Samples*> columns) {
  for (Samples* column : columns) {
    if (column->empty()) continue;
    for (std::size_t i = 0; i < rows.size(); ++i) (*column)[i] = (*column)[rows[i]];
    column->resize(rows.size());
  }
}

// The samples that are not wild. One that is drags the curve from its neighbours, so the worst go first.
Indices tame_rows(const SmoothCurve& curve) {
  Samples misses;
  for (std::size_t row = 0; row < curve.times.size(); ++row)
    misses.push_back(std::abs(curve.positions[row] - curve.at(curve.times[row]).position));
  const double range = std::min(quantile(curve.positions, 0.95) - quantile(curve.positions, 0.05), turn);
  const double limit =
      std::max({9 * median(misses), 4 * curve.noise, 0.4 * std::ranges::max(misses), 0.01 * range});
  Indices rows;
  for (Index row = 0; row < std::ssize(misses); ++row)
    if (misses[row] <= limit) rows.push_back(row);
  return rows;
}

// The RMS difference of these velocities from the curve's, unless much of it is a bias, a gain or a lag.
std::optional<double> noise_if_faithful(const SmoothCurve& curve, const Samples& velocities) {
  Matrix gram = Matrix::Zero(4, 4);
  for (std::size_t row = 0; row < velocities.size(); ++row) {
    if (!std::isfinite(velocities[row])) continue;
    const auto [position, velocity, acceleration] = curve.at(curve.times[row]);
    const Vector4d line{1, velocity, acceleration, velocities[row] - velocity};
    gram += line * line.transpose();
  }
  const double count = gram(0, 0);
  const std::optional<Matrix> factor = cholesky_factor(gram);
  if (!factor || std::pow((*factor)(3, 3), 2) < (0.9 - 10 / count) * gram(3, 3)) return std::nullopt;
  return std::sqrt(gram(3, 3) / count);
}

}  // namespace

SmoothCurve::SmoothCurve(std::span<const double> all_times, std::span<const double> all_positions,
                         std::span<const double> all_velocities)
    : times(all_times.begin(), all_times.end()), positions(all_positions.begin(), all_positions.end()) {
  Samples measured(all_velocities.begin(), all_velocities.end());
  Samples intervals;
  double last = NAN;
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (!std::isfinite(positions[row])) continue;
    if (times[row] > last) intervals.push_back(times[row] - last);
    last = times[row];
  }
  interval = median(intervals);
  Indices rows;
  for (Index row = 0; row < std::ssize(times); ++row)
    if (std::isfinite(positions[row]) && (rows.empty() || times[row] - times[rows.back()] > interval / 20))
      rows.push_back(row);
  if (rows.size() < fewest_samples)
    throw InputError(
        fmt::format("there are {} samples, and at least {} are needed", rows.size(), fewest_samples));

  const Smoother smoother(*this);
  double width = 0;
  for (int round = 0; round < 8; ++round) {
    keep_only(rows, {&times, &positions, &measured});
    std::iota(rows.begin(), rows.end(), 0);
    width = smoother.likeliest_width();
    noise = smoother.run(rows, width, &states_).noise;
    const Indices tame = tame_rows(*this);
    if (tame.size() == rows.size() || tame.size() < fewest_samples || round == 7) break;
    wild_points += static_cast<int>(rows.size() - tame.size());
    rows = tame;
  }

  if (const std::optional<double> difference = noise_if_faithful(*this, measured); difference && noise > 0) {
    velocities = std::move(measured);
    velocity_noise = *difference;
    smoother.run(rows, width, &states_);
  }
}

// The mean of the process, given its states at both ends of the gap.
SmoothCurve::State SmoothCurve::at(double time) const {
  time = std::clamp(time, times.front(), times.back());
  const Index after = std::min(std::ranges::upper_bound(times, time) - times.begin(), std::ssize(times) - 1);
  const double gap = (times[after] - times[after - 1]) / interval;
  const double part = (time - times[after - 1]) / interval;
  const Vector4d start(states_[after - 1].data());
  const Matrix4d weights = whitening(gap);
  const Vector4d pull =
      weights.transpose() * (weights * (Vector4d(states_[after].data()) - transition(gap) * start));
  const Vector4d grown = growth(part);
  const Vector4d state =
      transition(part) * start +
      grown.cwiseProduct(unit_covariance * grown.cwiseProduct(transition(gap - part).transpose() * pull));
  return {state[0], state[1] / interval, state[2] / (interval * interval)};
}

}  // namespace orrery::physics
