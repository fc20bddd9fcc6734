#pragma once

// The primitives whose elements depend on each other.

namespace orrery::cuda {

// One column. Reals add up in float64, as on the CPU.
template <class Total, class T>
void cumsum(const T* __restrict__ x, T* __restrict__ result, Index rows, Index stride) {
  Total total = 0;
#pragma unroll 4
  for (Index i = 0; i < rows; ++i)
    result[i * stride] = T(total = functor<MapOp::add>(total, Total(x[i * stride])));
}

template <class T>
struct Column {
  T* data;
  Index stride;

  T& operator[](Index i) const { return data[i * stride]; }
};

// Rows [first, end) of one column of a scatter-add. Owning them, a thread adds in the CPU's order, where
// atomic additions would round differently on each run.
template <class T>
void scatter_add(Column<const T> source, Column<const Index> indices, Index count, Column<T> result,
                 Index length, Index first, Index end, Word* fault) {
  if (end > length) end = length;
  for (Index row = first; row < end; ++row) result[row] = 0;
  for (Index j = 0; j < count; ++j) {
    const Index row = checked_index(indices[j], length, fault);
    if (row >= first && row < end) result[row] = functor<MapOp::add>(result[row], source[j]);
  }
}

// The threads that factorise one row-major matrix [n, n] together: one, or a whole block. Every member must
// make every call, and each call ends with the crew's writes visible to all of it.
template <class T, int size>
class Crew {
 public:
  explicit Crew(Index n) : n_(n), member_(threadIdx.x % size) {}

  void cholesky(const T* a, T* factor) const {
    copy(a, factor, n_ * n_);
    for (Index k = 0; k < n_; ++k) {
      const T pivot = factor[k * n_ + k];
      meet();
      if (!(pivot > 0)) return each(n_ * n_, [&](Index i) { factor[i] = from_bits<float>(0x7FC00000); });
      const T root = math::sqrt(pivot);
      each(n_, [&](Index i) { factor[i * n_ + k] = i < k ? 0 : factor[i * n_ + k] / root; });
      each(k + 1, n_, k + 1, n_, [&](Index i, Index j) {
        if (j <= i) subtract(factor[i * n_ + j], factor[i * n_ + k], factor[j * n_ + k]);
      });
    }
  }

  void solve_triangular(const T* a, bool lower, const T* b, T* x, Index columns) const {
    copy(b, x, n_ * columns);
    substitute(a, lower, x, columns);
  }

  void solve(const T* a, T* scratch, const T* b, T* x, Index columns) const {
    copy(a, scratch, n_ * n_);
    copy(b, x, n_ * columns);
    eliminate(scratch, x, columns);
    substitute(scratch, false, x, columns);
  }

  // Its sign, and the log of its size.
  void determinant(const T* a, T* scratch, T* result) const {
    copy(a, scratch, n_ * n_);
    T sign = eliminate(scratch, result, 0);
    if (member_ != 0) return;
    double log_size = 0;
    for (Index i = 0; i < n_; ++i) {
      sign *= functor<MapOp::sign>(scratch[i * n_ + i]);
      log_size += math::log(math::abs(scratch[i * n_ + i]));
    }
    result[0] = sign;
    result[1] = T(log_size);
  }

 private:
  // Neighbouring threads take neighbouring columns.
  static constexpr int across = size < 32 ? size : 32;

  static void meet() {
    if constexpr (size > 1) __syncthreads();
  }

  static void subtract(T& total, T a, T b) { total = math::fma(-a, b, total); }

  template <class Work>
  void each(Index count, Work work) const {
    for (Index i = member_; i < count; i += size) work(i);
    meet();
  }

  template <class Work>
  void each(Index top, Index bottom, Index left, Index right, Work work) const {
    for (Index i = top + member_ / across; i < bottom; i += size / across) {
      for (Index j = left + member_ % across; j < right; j += across) work(i, j);
    }
    meet();
  }

  void copy(const T* source, T* destination, Index count) const {
    each(count, [&](Index i) { destination[i] = source[i]; });
  }

  void swap_rows(T* matrix, Index columns, Index first, Index second) const {
    each(columns, [&](Index j) {
      const T kept = matrix[first * columns + j];
      matrix[first * columns + j] = matrix[second * columns + j];
      matrix[second * columns + j] = kept;
    });
  }

  // x = a^-1 x, reading one triangle of a.
  void substitute(const T* a, bool lower, T* x, Index columns) const {
    for (Index step = 0; step < n_; ++step) {
      const Index k = lower ? step : n_ - 1 - step;
      each(columns, [&](Index j) { x[k * columns + j] /= a[k * n_ + k]; });
      each(lower ? k + 1 : 0, lower ? n_ : k, 0, columns,
           [&](Index i, Index j) { subtract(x[i * columns + j], a[i * n_ + k], x[k * columns + j]); });
    }
  }

  // Makes `a` upper triangular with partial pivoting, doing the same to `sides`. Returns the sign of the
  // swaps.
  T eliminate(T* a, T* sides, Index columns) const {
    T sign = 1;
    for (Index k = 0; k < n_; ++k) {
      Index best = k;
      T largest = math::abs(a[k * n_ + k]);
      for (Index i = k + 1; i < n_; ++i) {
        if (math::abs(a[i * n_ + k]) > largest) largest = math::abs(a[(best = i) * n_ + k]);
      }
      meet();
      if (best != k) {
        swap_rows(a, n_, k, best);
        swap_rows(sides, columns, k, best);
        sign = -sign;
      }
      each(n_, [&](Index i) {
        if (i > k && a[i * n_ + k] != 0) a[i * n_ + k] /= a[k * n_ + k];
      });
      each(k + 1, n_, k + 1, n_,
           [&](Index i, Index j) { subtract(a[i * n_ + j], a[i * n_ + k], a[k * n_ + j]); });
      each(k + 1, n_, 0, columns, [&](Index i, Index j) {
        subtract(sides[i * columns + j], a[i * n_ + k], sides[k * columns + j]);
      });
    }
    return sign;
  }

  Index n_;
  int member_;
};

}  // namespace orrery::cuda
