#include "normal_equations.hpp"

namespace orrery::physics::identification {

NormalEquations::NormalEquations(const Shooting& shooting, const Shooting::Shot& shot,
                                 const Shooting::Weights& weights)
    : indices_(shooting.simulator().indices()),
      width_(shot.starts.cols()),
      heads_(shot.starts.rows()),
      gradients_(shot.starts.rows(), shot.values.size()) {
  const Index size = shot.values.size();
  std::vector<Matrix> sums(Shooting::lanes, Matrix::Zero(size + 1, size + 1));
  shooting.linearise(shot, weights, [&](Index lane, Index stretch, const Matrix& lines) {
    heads_[stretch] = lines.leftCols(width_).transpose() * lines;
    gradients_.row(stretch) = lines.col(width_ + size).transpose() * lines.middleCols(width_, size);
    add_gram(sums[lane], lines.rightCols(size + 1));
  });
  sum_ = sums[0];
  for (Index lane = 1; lane < Shooting::lanes; ++lane) sum_ += sums[lane];
}

NormalEquations::Eliminated NormalEquations::eliminate(Index stretch, double damping) const {
  const Matrix& head = heads_[stretch];
  Matrix own = head.leftCols(width_);
  own.diagonal() *= 1 + 1e-13 + damping;
  const std::optional<Matrix> factor = cholesky_factor(own);
  if (!factor) return {Matrix::Identity(width_, width_), Matrix::Zero(width_, sum_.cols())};
  return {*factor, forward_solve(*factor, head.rightCols(sum_.cols()))};
}

Quadratic NormalEquations::reduced(double damping) const {
  const Index size = std::ssize(indices_);
  Matrix rests(std::ssize(heads_) * width_, size + 1);
  for (Index stretch = 0; stretch < std::ssize(heads_); ++stretch)
    rests.middleRows(stretch * width_, width_) = eliminate(stretch, damping).rest;
  Matrix left = sum_;
  left.diagonal() *= 1 + 1e-13;
  add_gram(left, rests, -1);
  mirror(left);
  return {indices_, left.topLeftCorner(size, size), left.col(size).head(size)};
}

Matrix NormalEquations::start_steps(const Vector& step, double damping) const {
  Matrix steps(std::ssize(heads_), width_);
  for (Index stretch = 0; stretch < steps.rows(); ++stretch) {
    const auto [factor, rest] = eliminate(stretch, damping);
    steps.row(stretch) =
        -back_solve(factor, rest.leftCols(step.size()).lazyProduct(step) + rest.rightCols(1)).transpose();
  }
  return steps;
}

Matrix NormalEquations::gradient_parts() const {
  Matrix parts = gradients_;
  for (Index stretch = 0; stretch < parts.rows(); ++stretch) {
    const Matrix rest = eliminate(stretch, 0).rest;
    parts.row(stretch) -= rest.rightCols(1).transpose().lazyProduct(rest.leftCols(parts.cols()));
  }
  return parts;
}

}  // namespace orrery::physics::identification
