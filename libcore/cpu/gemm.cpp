// Matrix products after Goto and van de Geijn (2008): a panel of b stays in the cache while tiles of c, held
// in registers, move down it. Only b is ever packed; a is read where it lies, one broadcast element at a
// time.

#include "cpu/gemm.hpp"

#include "cpu/copy.hpp"
#include "cpu/functors.hpp"

namespace orrery::cpu {
namespace {

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int widest_panel = 4;  // vectors, with 32 registers
#else
constexpr int widest_panel = 2;
#endif

constexpr int tile_rows(int vectors) { return vectors == widest_panel ? 6 : 8; }

constexpr Index panel_bytes = 32 << 10;

// Rows [first_k, first_k + depth) and columns [column, column + width) of b, readable in whole vectors.
template <class T>
struct Panel {
  const T* data;
  Index stride;
  Index first_k;
  Index depth;
  Index column;
  Index width;
  bool accumulate;
  bool finishes;
};

template <class T, int rows, int vectors>
[[gnu::flatten, gnu::noinline]] void microkernel(const Gemm<T>& product, const Panel<T>& panel, Index row) {
  using V = Vector<T>;
  std::array<std::array<V, vectors>, rows> sums;
  const auto each = [&](auto action) {
    unrolled<rows>([&](auto i) { unrolled<vectors>([&](auto j) { action(sums[i][j], i, j); }); });
  };
  const Index last_width = panel.width - (vectors - 1) * lanes<T>;
  const auto read = [&](const T* corner, Index stride, int i, int j) {
    const T* source = corner + i * stride + j * lanes<T>;
    return j + 1 < vectors ? load(source) : load_first(source, last_width);
  };
  const auto write = [&](T* corner, Index stride) {
    each([&](V sum, int i, int j) {
      T* destination = corner + i * stride + j * lanes<T>;
      j + 1 < vectors ? sum.store_unaligned(destination) : store_first(destination, last_width, sum);
    });
  };

  T* const c = product.c + row * product.n + panel.column;
  if (panel.accumulate) {
    each([&](V& sum, int i, int j) { sum = read(c, product.n, i, j); });
  } else {
    each([](V& sum, int, int) { sum = V(0); });
  }

  const Matrix<const T> a{product.a.at(row, panel.first_k), product.a.row_stride, product.a.column_stride};
  for (Index k = 0; k < panel.depth; ++k) {
    std::array<V, vectors> b;
    unrolled<vectors>([&](auto j) { b[j] = load(panel.data + k * panel.stride + j * lanes<T>); });
    each([&](V& sum, int i, int j) { sum = xsimd::fma(V(*a.at(i, k)), b[j], sum); });
  }

  for (const EpilogueOp<T>& step : panel.finishes ? product.epilogue : std::span<const EpilogueOp<T>>{}) {
    if (step.op == MapOp::relu) {
      each([](V& sum, int, int) { sum = functor<MapOp::relu>(sum); });
      continue;
    }
    T* const corner = step.operand.at(row, panel.column);
    const Index stride = step.operand.row_stride;
    const auto apply = [&](auto function) {
      if (step.operand.column_stride == 0) {
        each([&](V& sum, int i, int) { sum = function(sum, V(corner[i * stride])); });
      } else {
        each([&](V& sum, int i, int j) { sum = function(sum, read(corner, stride, i, j)); });
      }
    };
    if (step.op == MapOp::add) {
      apply(functor<MapOp::add>);
    } else if (step.op == MapOp::multiply) {
      apply(functor<MapOp::multiply>);
    } else if (step.op == MapOp::gate) {
      apply(functor<MapOp::gate>);
    } else {
      write(corner, stride);
    }
  }
  write(c, product.n);
}

template <class T, int vectors = widest_panel>
void multiply_panel(const Gemm<T>& product, const Panel<T>& panel) {
  if constexpr (vectors > 1) {
    if (panel.width <= (vectors - 1) * lanes<T>) return multiply_panel<T, vectors - 1>(product, panel);
  }
  constexpr int rows = tile_rows(vectors);
  Index row = 0;
  // Eight rows go as 4 + 4 rather than 6 + 2, since two rows cannot hide the latency of an FMA.
  for (; product.m - row >= rows && (rows == 8 || product.m - row != 8); row += rows) {
    microkernel<T, rows, vectors>(product, panel, row);
  }
  for (; product.m - row >= 4; row += 4) microkernel<T, 4, vectors>(product, panel, row);
  for (; product.m - row >= 2; row += 2) microkernel<T, 2, vectors>(product, panel, row);
  if (row < product.m) microkernel<T, 1, vectors>(product, panel, row);
}

template <class T>
void pack(T* destination, Index stride, const Matrix<const T>& source, Index rows, Index columns) {
  copy_matrix(
      {reinterpret_cast<std::byte*>(destination), stride, reinterpret_cast<const std::byte*>(source.data),
       source.row_stride, source.column_stride, rows, columns},
      sizeof(T));
}

template <class T>
void multiply_by_tiles(const Gemm<T>& product) {
  constexpr Index widest = widest_panel * lanes<T>;
  constexpr Index deepest = panel_bytes / (widest * sizeof(T));
  alignas(64) std::array<T, deepest * widest> packed;
  const Matrix<const T>& b = product.b;
  // Packing pays when many rows reuse a panel that would otherwise straddle cache lines or crowd a few cache
  // sets.
  const bool compact = product.k * b.row_stride * Index{sizeof(T)} <= panel_bytes;
  const bool use_in_place = b.column_stride == 1 && (compact || product.m < 24);
  const Index passes = (product.k + deepest - 1) / deepest;
  for (Index column = 0; column < product.n; column += widest) {
    const Index width = std::min(widest, product.n - column);
    const Index padded = (width + lanes<T> - 1) / lanes<T> * lanes<T>;
    for (Index pass = 0; pass < passes; ++pass) {
      const Index first_k = product.k * pass / passes;
      const Index depth = product.k * (pass + 1) / passes - first_k;
      Panel<T> panel{b.at(first_k, column),          b.row_stride,      first_k, depth, column, width,
                     product.accumulate || pass > 0, pass + 1 == passes};
      if (!use_in_place || padded != width) {
        if (padded != width) {
          for (Index k = 1; k <= depth; ++k)
            Vector<T>(0).store_aligned(packed.data() + k * padded - lanes<T>);
        }
        pack(packed.data(), padded, {panel.data, b.row_stride, b.column_stride}, depth, width);
        panel.data = packed.data();
        panel.stride = padded;
      }
      multiply_panel(product, panel);
    }
  }
}

// c[i] (+)= the dot product of `x` with row i of `rows`, whose rows are dense.
template <class T, int count>
[[gnu::flatten]] void dots(const T* x, const Matrix<const T>& rows, Index depth, T* c, Index c_stride,
                           bool accumulate) {
  std::array<Vector<T>, count> sums;
  const Index whole = depth / lanes<T> * lanes<T>;
  const Vector<T> tail = load_first(x + whole, depth - whole);
  unrolled<count>([&](auto i) { sums[i] = tail * load_first(rows.at(i, 0) + whole, depth - whole); });
  for (Index k = 0; k < whole; k += lanes<T>) {
    unrolled<count>([&](auto i) { sums[i] = xsimd::fma(load(x + k), load(rows.at(i, 0) + k), sums[i]); });
  }
  unrolled<count>([&](auto i) {
    c[i * c_stride] = combine_lanes<1, T>(sums[i], std::plus{}) + (accumulate ? c[i * c_stride] : 0);
  });
}

// c = `rows` times each column of `columns`, by dot products.
template <class T>
void multiply_by_dots(const Matrix<const T>& rows, Index m, const Matrix<const T>& columns, Index n, Index k,
                      const Matrix<T>& c, bool accumulate) {
  constexpr Index deepest = 1024;
  alignas(64) std::array<T, deepest> packed;
  for (Index first_k = 0; first_k < k; first_k += deepest) {
    const Index depth = std::min(deepest, k - first_k);
    const bool add = accumulate || first_k > 0;
    for (Index j = 0; j < n; ++j) {
      pack(packed.data(), depth, {columns.at(first_k, j), 0, columns.row_stride}, 1, depth);
      const auto from = [&](Index i) { return Matrix<const T>{rows.at(i, first_k), rows.row_stride, 1}; };
      Index i = 0;
      for (; i + 4 <= m; i += 4) dots<T, 4>(packed.data(), from(i), depth, c.at(i, j), c.row_stride, add);
      for (; i < m; ++i) dots<T, 1>(packed.data(), from(i), depth, c.at(i, j), c.row_stride, add);
    }
  }
}

// Shapes too narrow to fill a tile's lanes. False if this is not one of them.
template <class T>
bool multiply_narrow(const Gemm<T>& p) {
  const Matrix<T> c{p.c, p.n, 1};
  if (p.a.column_stride == 1 && p.n * (p.k / lanes<T> + 6) * 2 < p.k) {
    multiply_by_dots(p.a, p.m, p.b, p.n, p.k, c, p.accumulate);
  } else if (p.b.row_stride == 1 && p.b.column_stride != 1 && p.all_rows <= 2 && p.k >= lanes<T>) {
    multiply_by_dots(p.b.transposed(), p.n, p.a.transposed(), p.m, p.k, c.transposed(), p.accumulate);
  } else if (p.n == 1 && p.a.row_stride == 1) {
    // A dense column is also a dense row, so the transposed product needs no other layout.
    multiply_by_tiles<T>({1, p.m, p.k, p.b.transposed(), p.a.transposed(), p.c, p.accumulate});
  } else {
    return false;
  }
  return true;
}

}  // namespace

template <class T>
void gemm(const Gemm<T>& product) {
  if (!multiply_narrow(product)) return multiply_by_tiles(product);
  if (product.epilogue.empty()) return;
  // The epilogue alone is a product of depth zero.
  constexpr Index widest = widest_panel * lanes<T>;
  for (Index column = 0; column < product.n; column += widest) {
    multiply_panel<T>(product, {nullptr, 0, 0, 0, column, std::min(widest, product.n - column), true, true});
  }
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

}  // namespace orrery::cpu
