#include "shooting.hpp"

#include <algorithm>

namespace orrery::physics::identification {
namespace {

// In multiples of what is tolerated. A run that broke down counts as this.
constexpr double worst_misfit = 1e12;

// The accelerations' derivatives at one node after another of some stretches, a batch at a time.
class SlopeStream {
 public:
  SlopeStream(const Simulator& simulator, const Vector& values, Matrix states)
      : simulator_(simulator), values_(values), states_(std::move(states)), n_(states_.cols() / 3) {}

  void next(Matrix& slopes) {
    const Index place = node_ % Simulator::batch;
    if (place == 0)
      batch_ = simulator_.acceleration_slopes(
          values_, states_.middleRows(node_, std::min(Simulator::batch, states_.rows() - node_)));
    slopes = batch_.middleRows(place * n_, n_);
    ++node_;
  }

 private:
  const Simulator& simulator_;
  const Vector& values_;
  Matrix states_;
  Index n_;
  Index node_ = 0;
  Matrix batch_;
};

// The derivatives of a run's state in its start and the parameters, from the variational equations. Taking
// their coefficients only at the nodes costs an eighth of differentiating the steps, and errs by about a
// thousandth, which slows Gauss and Newton's method no more than its own approximation does.
class Sensitivity {
 public:
  Sensitivity(Index n, Index parameters, double step) : n_(n), parameters_(parameters), step_(step) {}

  void start(SlopeStream& stream) {
    stream.next(after_);
    derivatives = Matrix::Identity(2 * n_, 2 * n_ + parameters_);
  }

  void advance(SlopeStream& stream) {
    std::swap(before_, after_);
    stream.next(after_);
    const Small first = rates(before_);
    const Small last = rates(after_);
    const Small middle = (first + last) / 2;
    const Small second = middle + middle.lazyProduct(first) / 2;
    const Small third = middle + middle.lazyProduct(second) / 2;
    const Small transition =
        Small::Identity(2 * n_, 2 * n_) + (first + 2 * (second + third) + last + last.lazyProduct(third)) / 6;

    derivatives.bottomRightCorner(n_, parameters_) += step_ / 2 * before_.rightCols(parameters_);
    moved_.setZero(derivatives.rows(), derivatives.cols());
    for (Index i = 0; i < 2 * n_; ++i)
      for (Index j = 0; j < 2 * n_; ++j) moved_.row(i) += transition(i, j) * derivatives.row(j);
    std::swap(derivatives, moved_);
    derivatives.bottomRightCorner(n_, parameters_) += step_ / 2 * after_.rightCols(parameters_);
  }

  Matrix derivatives;

 private:
  static constexpr int most = 2 * most_identified_coordinates;
  using Small = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, most, most>;

  // Of the linearised motion, for each step.
  Small rates(const Matrix& slopes) const {
    Small matrix = Small::Zero(2 * n_, 2 * n_);
    matrix.topRightCorner(n_, n_).diagonal().setConstant(step_);
    matrix.bottomRows(n_) = step_ * slopes.leftCols(2 * n_);
    return matrix;
  }

  Index n_;
  Index parameters_;
  double step_;
  Matrix before_, after_, moved_;
};

}  // namespace

Shooting::Shooting(const Grid& grid, const Simulator& simulator, Stretches stretches)
    : grid_(grid), simulator_(simulator), stretches_(std::move(stretches)), ties_(2 * grid.n) {
  for (const Stretch& stretch : stretches_)
    measurements_.push_back((grid.counts.middleRows(stretch.first, stretch.steps + 1).array() > 0).count());
  ties_ << grid.scales.swings.cwiseInverse(), grid.scales.speeds.cwiseInverse();
}

Shooting::Shot Shooting::shoot(Vector values, Matrix starts) const {
  std::vector<Matrix> paths = simulator_.run(values, stretches_, starts);
  return {std::move(values), std::move(starts), std::move(paths)};
}

// [nodes, 2 n], each scaled to have the noise of one sample.
Matrix Shooting::misfits(const Shot& shot, Index stretch) const {
  const auto [first, steps] = stretches_[stretch];
  return (shot.paths[stretch] - grid_.measured.middleRows(first, steps + 1))
      .cwiseProduct(grid_.counts.middleRows(first, steps + 1).cwiseSqrt());
}

Vector Shooting::residuals(const Shot& shot, const Weights& weights, Index stretch) const {
  const Index first = stretches_[stretch].first;
  const Matrix misfit = misfits(shot, stretch);
  Vector result(measurements_[stretch] + misfit.cols());
  Index line = 0;
  for (Index step = 0; step < misfit.rows(); ++step)
    for (Index column = 0; column < misfit.cols(); ++column)
      if (grid_.counts(first + step, column) > 0)
        result[line++] = weights.columns[column] * misfit(step, column);
  result.tail(misfit.cols()) =
      ties_.cwiseProduct((shot.starts.row(stretch) - grid_.states.row(first)).transpose());
  return result;
}

double Shooting::chi_square(const Shot& shot, const Weights& weights, Index stretch) const {
  const double limit = weights.tolerated * static_cast<double>(measurements_[stretch] + 1);
  const double plain = residuals(shot, weights, stretch).squaredNorm();
  if (plain <= limit) return plain;
  return limit * (1 + std::log(plain < worst_misfit * limit ? plain / limit : worst_misfit));
}

double Shooting::leniency(const Shot& shot, const Weights& weights, Index stretch) const {
  const double limit = weights.tolerated * static_cast<double>(measurements_[stretch] + 1);
  const double plain = residuals(shot, weights, stretch).squaredNorm();
  return plain <= limit ? 1 : plain < worst_misfit * limit ? std::sqrt(limit / plain) : 0;
}

double Shooting::chi_square(const Shot& shot, const Weights& weights) const {
  double total = 0;
  for (Index stretch = 0; stretch < std::ssize(stretches_); ++stretch)
    total += chi_square(shot, weights, stretch);
  return total;
}

double Shooting::freedom() const {
  Index total = 0;
  for (const Index count : measurements_) total += std::max<Index>(count - 2 * grid_.n, 0);
  return static_cast<double>(std::max<Index>(total, 1));
}

Shooting::Weights Shooting::weigh(const Shot& shot) const {
  const Index count = std::ssize(stretches_);
  const Index width = 2 * grid_.n;
  // Even exact data leaves the error of the steps, which is nothing to learn from.
  const Vector floor = 2e-5 * ties_.cwiseInverse();
  const auto set_tolerance = [&](Weights& weights) {
    std::vector<double> squares;
    for (Index stretch = 0; stretch < count; ++stretch) {
      const double square =
          residuals(shot, weights, stretch).squaredNorm() / static_cast<double>(measurements_[stretch] + 1);
      if (std::isfinite(square)) squares.push_back(square);
    }
    // No more than a few swings, even if most runs are off by more.
    const double hopeless = 9 * weights.columns.cwiseQuotient(ties_).squaredNorm() * grid_.counts.maxCoeff();
    weights.tolerated = squares.empty() ? hopeless : std::min(9 * quantile(squares, 0.7), hopeless);
  };
  Weights weights{ties_};
  set_tolerance(weights);

  // The sum over a block of white noise has the variance of its samples together; a slow misfit has far more.
  const Index block = grid_.steps_in(std::max(grid_.scales.period / 6, 2 * grid_.scales.interval));
  Vector squares = Vector::Zero(width);
  Vector block_squares = Vector::Zero(width);
  Vector samples = Vector::Constant(width, 1e-300);
  for (Index stretch = 0; stretch < count; ++stretch) {
    const double weight = leniency(shot, weights, stretch);
    if (weight == 0) continue;
    const Matrix misfit = weight * misfits(shot, stretch);
    squares += misfit.colwise().squaredNorm();
    for (Index step = 0; step < misfit.rows(); step += block)
      block_squares +=
          misfit.middleRows(step, std::min(block, misfit.rows() - step)).colwise().sum().cwiseAbs2();
    samples += (grid_.counts.middleRows(stretches_[stretch].first, misfit.rows()).array() > 0)
                   .cast<double>()
                   .colwise()
                   .sum()
                   .matrix();
  }
  Vector variances = squares.cwiseMax(block_squares).cwiseQuotient(samples) * (samples.sum() / freedom());
  // The starts can trade one coordinate's misfit for another's. Left alone, the weights would reward that
  // until one fitted perfectly, so what is not noise is shared among them.
  const Vector beyond_noise = variances.head(grid_.n) - 2 * grid_.scales.noise.cwiseAbs2();
  const double shared = beyond_noise.cwiseMax(0).cwiseQuotient(grid_.scales.swings.cwiseAbs2()).mean();
  variances = variances.cwiseMax(0.5 * shared * ties_.cwiseAbs2().cwiseInverse());
  weights.columns =
      (variances + floor.cwiseAbs2() * grid_.counts.maxCoeff() * block).cwiseSqrt().cwiseInverse();
  for (Index column = 0; column < width; ++column) weights.columns[column] *= samples[column] >= 1 ? 1 : 0;
  set_tolerance(weights);
  return weights;
}

void Shooting::linearise(const Shot& shot, const Weights& weights, const Visit& visit) const {
  const Index count = std::ssize(stretches_);
  const Index n = grid_.n;
  const Index unknowns = 2 * n + shot.values.size();
  for_each_task(lanes, [&](Index lane) {
    const Stretches own(stretches_.begin() + count * lane / lanes,
                        stretches_.begin() + count * (lane + 1) / lanes);
    Matrix states(count_steps(own), 3 * n);
    for (Index stretch = count * lane / lanes, row = 0; row < states.rows(); ++stretch) {
      const Matrix& path = shot.paths[stretch];
      states.middleRows(row, path.rows()) << path,
          grid_.forces.block(stretches_[stretch].first, 0, path.rows(), n);
      row += path.rows();
    }
    SlopeStream stream(simulator_, shot.values, std::move(states));
    Sensitivity sensitivity(n, shot.values.size(), grid_.scales.step);
    for (Index stretch = count * lane / lanes; stretch < count * (lane + 1) / lanes; ++stretch) {
      const auto [first, steps] = stretches_[stretch];
      Matrix lines = Matrix::Zero(measurements_[stretch] + 2 * n, unknowns + 1);
      sensitivity.start(stream);
      for (Index step = 0, line = 0; step <= steps; ++step) {
        if (step > 0) sensitivity.advance(stream);
        for (Index column = 0; column < 2 * n; ++column)
          if (const double samples = grid_.counts(first + step, column); samples > 0)
            lines.row(line++).head(unknowns) =
                std::sqrt(samples) * weights.columns[column] * sensitivity.derivatives.row(column);
      }
      lines.col(unknowns) = residuals(shot, weights, stretch);
      lines.bottomLeftCorner(2 * n, 2 * n).diagonal() = ties_;
      lines *= leniency(shot, weights, stretch);
      if (!std::isfinite(lines.squaredNorm())) lines.setZero();
      visit(lane, stretch, lines);
    }
  });
}

}  // namespace orrery::physics::identification
