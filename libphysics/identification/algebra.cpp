#include "algebra.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

namespace orrery::physics::identification {

Matrix matrix_of(const Tensor& x, Index columns) {
  Matrix matrix(x.size() / columns, columns);
  x.copy_to(matrix.data(), float64);
  return matrix;
}

void add_gram(Matrix& sum, const Eigen::Ref<const Matrix>& rows, double factor) {
  if (rows.size() > 0) sum.selfadjointView<Eigen::Lower>().rankUpdate(rows.transpose(), factor);
}

void mirror(Matrix& matrix) { matrix.triangularView<Eigen::StrictlyUpper>() = matrix.transpose(); }

std::optional<Matrix> cholesky_factor(const Matrix& matrix) {
  const Eigen::LLT<Matrix> factors(matrix);
  if (factors.info() != Eigen::Success || !factors.matrixLLT().diagonal().allFinite()) return std::nullopt;
  return factors.matrixL();
}

Matrix forward_solve(const Matrix& factor, Matrix sides) {
  if (sides.size() > 0) factor.triangularView<Eigen::Lower>().solveInPlace(sides);
  return sides;
}

Matrix back_solve(const Matrix& factor, Matrix sides) {
  if (sides.size() > 0) factor.transpose().triangularView<Eigen::Upper>().solveInPlace(sides);
  return sides;
}

Matrix solve_positive(const Matrix& matrix, const Matrix& sides) {
  const std::optional<Matrix> factor = cholesky_factor(matrix);
  if (!factor) return Matrix::Constant(sides.rows(), sides.cols(), NAN);
  return back_solve(*factor, forward_solve(*factor, sides));
}

Matrix invert_positive(const Matrix& matrix) {
  return solve_positive(matrix, Matrix::Identity(matrix.rows(), matrix.cols()));
}

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return NAN;
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace orrery::physics::identification
