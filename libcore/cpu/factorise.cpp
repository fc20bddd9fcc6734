// Each algorithm halves its matrix until the pieces are small, so nearly all the arithmetic of a large one is
// matrix products (Toledo 1997). A small matrix is just the base case, and allocates nothing.

#include "cpu/factorise.hpp"

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <tbb/parallel_for.h>

#include "cpu/gemm.hpp"
#include "cpu/independent_loop.hpp"
#include "cpu/simd.hpp"
#include "tensor/body.hpp"

namespace orrery::cpu {
namespace {

constexpr Index largest_base_case = 16;

// A multiple of the register tiles' height.
Index half_of(Index n) { return (n / 2 + 7) / 8 * 8; }

template <class T>
Matrix<const T> part(const Matrix<T>& a, Index row, Index column) {
  return {a.at(row, column), a.row_stride, a.column_stride};
}

// Calls `work(first, count)` on stretches of [0, total) that are fixed by it alone, on several threads.
template <class Work>
void in_stretches(Index total, Index longest, Work work) {
  if (total <= longest) return work(0, total);
  const Index stretches = (total + 2 * longest - 1) / (2 * longest) * 2;
  tbb::parallel_for(Index{0}, stretches, [&](Index i) {
    work(total * i / stretches, total * (i + 1) / stretches - total * i / stretches);
  });
}

// c -= a b
template <class T>
void subtract_product(T* c, Index stride, const Matrix<const T>& a, const Matrix<const T>& b, Index m,
                      Index n, Index k) {
  in_stretches(m, m * n * k > (1 << 20) ? std::min<Index>(256, m - 1) : m, [&](Index first, Index rows) {
    gemm<T>({.m = rows,
             .n = n,
             .k = k,
             .a = {a.at(first, 0), a.row_stride, a.column_stride},
             .b = b,
             .c = c + first * stride,
             .c_stride = stride,
             .accumulate = true,
             .subtract = true});
  });
}

template <class T>
void subtract_row(T* to, const T* from, Index columns, T factor) {
  ORRERY_INDEPENDENT_LOOP
  for (Index j = 0; j < columns; ++j) to[j] -= factor * from[j];
}

enum class Form : std::uint8_t { lower, unit_lower, upper };

template <class T>
void substitute_by_rows(const Matrix<const T>& a, Form form, T* x, Index stride, Index n, Index columns) {
  const bool lower = form != Form::upper;
  for (Index step = 0; step < n; ++step) {
    const Index i = lower ? step : n - 1 - step;
    T* const row = x + i * stride;
    for (Index k = lower ? 0 : i + 1; k < (lower ? i : n); ++k)
      subtract_row(row, x + k * stride, columns, *a.at(i, k));
    const T pivot = *a.at(i, i);
    for (Index j = 0; form != Form::unit_lower && j < columns; ++j) row[j] /= pivot;
  }
}

// x = a^-1 x, for a triangular a [n, n].
template <class T>
void substitute(const Matrix<const T>& a, Form form, T* x, Index stride, Index n, Index columns) {
  if (n <= largest_base_case) return substitute_by_rows(a, form, x, stride, n, columns);
  const bool lower = form != Form::upper;
  const Index top = half_of(n);
  // Where each half starts and how long it is, in the order of solving.
  const auto [first, first_size] = lower ? std::pair(Index{0}, top) : std::pair(top, n - top);
  const auto [second, second_size] = lower ? std::pair(top, n - top) : std::pair(Index{0}, top);
  in_stretches(columns, n > 64 ? 256 : columns, [&](Index column, Index width) {
    T* const solved = x + first * stride + column;
    T* const rest = x + second * stride + column;
    substitute(part(a, first, first), form, solved, stride, first_size, width);
    subtract_product<T>(rest, stride, part(a, second, first), {solved, stride, 1}, second_size, width,
                        first_size);
    substitute(part(a, second, second), form, rest, stride, second_size, width);
  });
}

// LU with partial pivoting, in place. Row swaps are made in the right-hand sides too.
template <class T>
struct Elimination {
  Matrix<T> a;
  Index n;
  T* sides;
  Index columns;
  T swap_sign = 1;

  void factorise(Index first, Index width) {
    if (width <= largest_base_case) {
      for (Index k = first; k < first + width; ++k) eliminate(k, first + width);
      return;
    }
    const Index left = half_of(width);
    const Index middle = first + left;
    factorise(first, left);
    substitute(part(a, first, first), Form::unit_lower, a.at(first, middle), n, left, width - left);
    subtract_product(a.at(middle, middle), n, part(a, middle, first), part(a, first, middle), n - middle,
                     width - left, left);
    factorise(middle, width - left);
  }

  // Clears column k below the diagonal, updating the columns before `end`.
  void eliminate(Index k, Index end) {
    Index best = k;
    T largest = std::abs(*a.at(k, k));
    for (Index i = k + 1; i < n; ++i) {
      if (std::abs(*a.at(i, k)) > largest) largest = std::abs(*a.at(best = i, k));
    }
    if (best != k) {
      std::swap_ranges(a.at(k, 0), a.at(k, n), a.at(best, 0));
      std::swap_ranges(sides + k * columns, sides + (k + 1) * columns, sides + best * columns);
      swap_sign = -swap_sign;
    }
    for (Index i = k + 1; i < n; ++i) {
      T& factor = *a.at(i, k);
      if (factor != 0) factor /= *a.at(k, k);
      subtract_row(a.at(i, k + 1), a.at(k, k + 1), end - k - 1, factor);
    }
  }
};

// With its sizes known to the compiler, a tiny system is a few dozen instructions.
template <class T, Index n, Index columns>
[[gnu::flatten]] void solve_tiny(const T* a, const T* b, T* result) {
  std::array<T, n * n> copy;
  std::copy_n(a, n * n, copy.begin());
  std::copy_n(b, n * columns, result);
  Elimination<T> lu{{copy.data(), n, 1}, n, result, columns};
  unrolled<n>([&](auto k) { lu.eliminate(k, n); });
  substitute_by_rows(part(lu.a, 0, 0), Form::unit_lower, result, columns, n, columns);
  substitute_by_rows(part(lu.a, 0, 0), Form::upper, result, columns, n, columns);
}

// By rows, and then by columns.
template <class T>
constexpr auto tiny_solvers = []<Index... i>(std::integer_sequence<Index, i...>) {
  return std::array{std::array{solve_tiny<T, i + 1, 1>, solve_tiny<T, i + 1, 2>}...};
}(std::make_integer_sequence<Index, 4>{});

// The upper triangle becomes u, with u'u = a. False if a is not positive definite.
template <class T>
bool cholesky(const Matrix<T>& a, Index n) {
  if (n <= largest_base_case) {
    for (Index k = 0; k < n; ++k) {
      if (std::isnan(*a.at(k, k)) || *a.at(k, k) <= 0) return false;
      const T root = std::sqrt(*a.at(k, k));
      for (Index j = k; j < n; ++j) *a.at(k, j) /= root;
      for (Index i = k + 1; i < n; ++i) subtract_row(a.at(i, i), a.at(k, i), n - i, *a.at(k, i));
    }
    return true;
  }
  const Index top = half_of(n);
  if (!cholesky(a, top)) return false;
  substitute(part(a, 0, 0).transposed(), Form::lower, a.at(0, top), a.row_stride, top, n - top);
  subtract_product(a.at(top, top), a.row_stride, part(a, 0, top).transposed(), part(a, 0, top), n - top,
                   n - top, top);
  return cholesky<T>({a.at(top, top), a.row_stride, 1}, n - top);
}

template <class T>
void lower_cholesky(const T* a, T* result, Index n) {
  std::copy_n(a, n * n, result);
  if (!cholesky<T>({result, n, 1}, n)) {
    std::fill_n(result, n * n, std::numeric_limits<T>::quiet_NaN());
    return;
  }
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < i; ++j) result[i * n + j] = std::exchange(result[j * n + i], 0);
  }
}

}  // namespace

template <class T>
void factorise(Routine routine, const T* a, const T* b, T* result, Index n, Index columns) {
  if (routine == Routine::cholesky) return lower_cholesky(a, result, n);
  if (routine == Routine::solve && n <= 4 && columns <= 2)
    return tiny_solvers<T>[n - 1][columns - 1](a, b, result);
  const bool solves = routine <= Routine::solve;
  if (solves) std::copy_n(b, n * columns, result);
  if (routine < Routine::solve) {
    return substitute<T>({a, n, 1}, routine == Routine::solve_lower ? Form::lower : Form::upper, result,
                         columns, n, columns);
  }

  std::array<T, largest_base_case * largest_base_case> small;
  std::optional<Storage> large;
  T* const copy =
      n > largest_base_case ? reinterpret_cast<T*>(large.emplace(n * n * sizeof(T)).data()) : small.data();
  std::copy_n(a, n * n, copy);
  Elimination<T> lu{{copy, n, 1}, n, result, solves ? columns : 0};
  lu.factorise(0, n);
  if (solves) {
    substitute(part(lu.a, 0, 0), Form::unit_lower, result, columns, n, columns);
    return substitute(part(lu.a, 0, 0), Form::upper, result, columns, n, columns);
  }

  T sign = lu.swap_sign;
  double log_abs = 0;
  for (Index i = 0; i < n; ++i) {
    const T pivot = *lu.a.at(i, i);
    sign *= pivot > 0 ? 1 : pivot < 0 ? -1 : pivot;
    log_abs += std::log(std::abs(pivot));
  }
  result[0] = sign;
  result[1] = static_cast<T>(log_abs);
}

template void factorise(Routine, const float*, const float*, float*, Index, Index);
template void factorise(Routine, const double*, const double*, double*, Index, Index);

}  // namespace orrery::cpu
