#pragma once

// The dense algebra that the fits share. Eigen's larger routines are slow to compile, so they stay behind it.

#include <numbers>
#include <optional>
#include <vector>

#include <orrery/core/eigen.hpp>

namespace orrery::physics::identification {

using Vector = Eigen::VectorXd;
// Row-major, like a tensor.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Indices = std::vector<Index>;

inline constexpr double turn = 2 * std::numbers::pi;

// A tensor's elements as a matrix with this many columns.
Matrix matrix_of(const Tensor& x, Index columns);

// sum += factor x rows' rows, in the lower triangle alone.
void add_gram(Matrix& sum, const Eigen::Ref<const Matrix>& rows, double factor = 1);
// Copies the lower triangle to the upper one.
void mirror(Matrix& matrix);

// The lower Cholesky factor, if the matrix is positive definite. It reads the lower triangle.
std::optional<Matrix> cholesky_factor(const Matrix& matrix);
// factor^-1 sides, and factor'^-1 sides.
Matrix forward_solve(const Matrix& factor, Matrix sides);
Matrix back_solve(const Matrix& factor, Matrix sides);
// matrix^-1 sides, or NaN unless the matrix is positive definite.
Matrix solve_positive(const Matrix& matrix, const Matrix& sides);
Matrix invert_positive(const Matrix& matrix);

// The value below which this share of them lies.
double quantile(std::vector<double> values, double share);
inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

}  // namespace orrery::physics::identification
