// Small matrices, which come in large batches, go by plain elimination with nothing allocated. Larger ones go
// to Eigen.

#include "cpu/factorise.hpp"

#include <cmath>
#include <limits>

#include <Eigen/Cholesky>
#include <Eigen/LU>

namespace orrery::cpu {
namespace {

constexpr Index largest_small = 12;

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using View = Eigen::Map<Matrix<T>>;
template <class T>
using ConstView = Eigen::Map<const Matrix<T>>;

// Row `to` of x loses `factor` times row `from`.
template <class T>
void subtract_row(T* x, Index columns, Index to, Index from, T factor) {
  for (Index j = 0; j < columns; ++j) x[to * columns + j] -= factor * x[from * columns + j];
}

// x = a^-1 x for a triangular a.
template <class T>
void substitute(const T* a, T* x, Index n, Index columns, bool lower) {
  if (n > largest_small) {
    const ConstView<T> matrix(a, n, n);
    View<T> sides(x, n, columns);
    return lower ? matrix.template triangularView<Eigen::Lower>().solveInPlace(sides)
                 : matrix.template triangularView<Eigen::Upper>().solveInPlace(sides);
  }
  for (Index step = 0; step < n; ++step) {
    const Index i = lower ? step : n - 1 - step;
    for (Index k = lower ? 0 : i + 1; k < (lower ? i : n); ++k) subtract_row(x, columns, i, k, a[i * n + k]);
    for (Index j = 0; j < columns; ++j) x[i * columns + j] /= a[i * n + i];
  }
}

// Reduces a to upper-triangular form, does the same to the rows of x, and returns the sign of the row swaps.
template <class T>
T eliminate(T* a, T* x, Index n, Index columns) {
  if (n > largest_small) {
    View<T> matrix(a, n, n);
    const Eigen::PartialPivLU<Matrix<T>> lu(matrix);
    matrix = lu.matrixLU();
    View<T> sides(x, n, columns);
    if (columns > 0) {
      sides = lu.permutationP() * sides;
      ConstView<T>(a, n, n).template triangularView<Eigen::UnitLower>().solveInPlace(sides);
    }
    return static_cast<T>(lu.permutationP().determinant());
  }
  T sign = 1;
  for (Index k = 0; k < n; ++k) {
    Index pivot = k;
    for (Index i = k + 1; i < n; ++i) pivot = std::abs(a[i * n + k]) > std::abs(a[pivot * n + k]) ? i : pivot;
    if (pivot != k) {
      std::swap_ranges(a + k * n, a + (k + 1) * n, a + pivot * n);
      std::swap_ranges(x + k * columns, x + (k + 1) * columns, x + pivot * columns);
      sign = -sign;
    }
    for (Index i = k + 1; i < n; ++i) {
      const T factor = a[i * n + k] == 0 ? 0 : a[i * n + k] / a[k * n + k];
      subtract_row(a, n, i, k, factor);
      subtract_row(x, columns, i, k, factor);
    }
  }
  return sign;
}

// False if a is not positive definite.
template <class T>
bool cholesky(const T* a, T* factor, Index n) {
  if (n > largest_small) {
    const Eigen::LLT<Matrix<T>> llt(ConstView<T>(a, n, n));
    View<T>(factor, n, n) = llt.matrixL();
    return llt.info() == Eigen::Success;
  }
  std::fill_n(factor, n * n, 0);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      T rest = a[i * n + j];
      for (Index k = 0; k < j; ++k) rest -= factor[i * n + k] * factor[j * n + k];
      if (i == j && !(rest > 0)) return false;
      factor[i * n + j] = i == j ? std::sqrt(rest) : rest / factor[j * n + j];
    }
  }
  return true;
}

}  // namespace

template <class T>
void factorise(Routine routine, const T* a, const T* b, T* result, Index n, Index columns) {
  if (routine == Routine::cholesky) {
    if (!cholesky(a, result, n)) std::fill_n(result, n * n, std::numeric_limits<T>::quiet_NaN());
    return;
  }
  const bool solves = routine <= Routine::solve;
  if (solves) std::copy_n(b, n * columns, result);
  if (routine < Routine::solve) return substitute(a, result, n, columns, routine == Routine::solve_lower);

  std::array<T, largest_small * largest_small> small;
  std::vector<T> large(n > largest_small ? n * n : 0);
  T* const upper = n > largest_small ? large.data() : small.data();
  std::copy_n(a, n * n, upper);
  T sign = eliminate(upper, result, n, solves ? columns : 0);
  if (solves) return substitute(upper, result, n, columns, false);

  double log_abs = 0;
  for (Index i = 0; i < n; ++i) {
    const T pivot = upper[i * n + i];
    sign *= pivot > 0 ? 1 : pivot < 0 ? -1 : pivot;
    if (routine == Routine::log_abs_determinant) log_abs += std::log(std::abs(pivot));
  }
  *result = routine == Routine::determinant_sign ? sign : static_cast<T>(log_abs);
}

template void factorise(Routine, const float*, const float*, float*, Index, Index);
template void factorise(Routine, const double*, const double*, double*, Index, Index);

}  // namespace orrery::cpu
