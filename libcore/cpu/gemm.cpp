// Matrix products after Goto and van de Geijn (2008): a panel of b stays in the cache while tiles of c, held
// in registers, move down it. a is read one broadcast element at a time, and packed only if it is far-flung.

#include "cpu/gemm.hpp"

#include <vector>

#include "cpu/copy.hpp"
#include "cpu/functors.hpp"
#include "cpu/packed_panels.hpp"

namespace orrery::cpu {
namespace {

// A tile takes three quarters of the vector registers.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int widest_panel = 3;  // vectors
constexpr int tile_rows(int /*vectors*/) { return 8; }
#else
constexpr int widest_panel = 2;
constexpr int tile_rows(int vectors) { return vectors == 2 ? 6 : 8; }
#endif

constexpr Index first_level_bytes = 32 << 10;
template <class T>
constexpr Index deepest_panel = 2048 / sizeof(T);
constexpr Index stretch_depth = 16;

// `depth` rows and the columns [column, column + width) of b, readable in whole vectors.
template <class T>
struct Panel {
  const T* data;
  Index stride;
  Matrix<const T> a;  // from the same k on
  Index depth;
  Index column;
  Index width;
  bool accumulate;
  bool finishes;
  Lookahead ahead;
  Index lines_per_stretch = 0;
};

template <class T, int rows, int vectors>
[[gnu::flatten, gnu::noinline]] void microkernel(const Gemm<T>& product, Panel<T>& panel, Index row) {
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

  T* const c = product.c + row * product.c_stride + panel.column;
  if (panel.depth > 64 && row + rows + rows <= product.m) {
    each([&](V&, int i, int j) { __builtin_prefetch(c + (rows + i) * product.c_stride + j * lanes<T>, 1); });
  }
  if (panel.accumulate) {
    each([&](V& sum, int i, int j) { sum = read(c, product.c_stride, i, j); });
    if (product.subtract) each([](V& sum, int, int) { sum = math::negate(sum); });
  } else {
    each([](V& sum, int, int) { sum = V(0); });
  }

  const Matrix<const T> a{panel.a.at(row, 0), panel.a.row_stride, panel.a.column_stride};
  // The next panel comes first. A line for each k is well within what the bus can bring.
  Lookahead* const ahead = !panel.ahead.is_done()       ? &panel.ahead
                           : product.backlog != nullptr ? product.backlog->current()
                                                        : nullptr;
  const Index lines = ahead == &panel.ahead ? panel.lines_per_stretch : stretch_depth;
  const Index stretch = ahead != nullptr ? stretch_depth : panel.depth;
  for (Index k = 0; k < panel.depth;) {
    if (ahead != nullptr) ahead->fetch(lines);
    for (const Index end = std::min(panel.depth, k + stretch); k < end; ++k) {
      std::array<V, vectors> b;
      unrolled<vectors>([&](auto j) { b[j] = load(panel.data + k * panel.stride + j * lanes<T>); });
      each([&](V& sum, int i, int j) { sum = multiply_add<T>(V(*a.at(i, k)), b[j], sum); });
    }
  }

  if (product.subtract) each([](V& sum, int, int) { sum = math::negate(sum); });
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
  write(c, product.c_stride);
}

template <class T, int vectors = widest_panel>
void multiply_panel(const Gemm<T>& product, Panel<T>& panel) {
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
Index padded_width(Index width) {
  return (width + lanes<T> - 1) / lanes<T> * lanes<T>;
}

template <class T>
void pack_padded(T* destination, const Matrix<const T>& source, Index rows, Index columns) {
  const Index stride = padded_width<T>(columns);
  if (stride != columns) {
    for (Index row = 1; row <= rows; ++row) Vector<T>(0).store_aligned(destination + row * stride - lanes<T>);
  }
  pack(destination, stride, source, rows, columns);
}

template <class T>
Lookahead lookahead(const Matrix<const T>& b, Index k, Index depth, Index column, Index width) {
  constexpr Index size = sizeof(T);
  if (b.column_stride == 1) return {b.at(k, column), width * size, b.row_stride * size, depth};
  if (b.row_stride == 1) return {b.at(k, column), depth * size, b.column_stride * size, width};
  return {};
}

// One pass over rows [first_k, first_k + depth) of b, panel by panel. `next_depth` is that of the pass to
// come.
template <class T>
void multiply_pass(const Gemm<T>& product, const Matrix<const T>& a, Index first_k, Index depth,
                   Index next_depth) {
  constexpr Index widest = widest_panel * lanes<T>;
  constexpr Index size = sizeof(T);
  alignas(64) std::array<T, deepest_panel<T> * widest> packed;
  const Matrix<const T>& b = product.b;
  // Packing pays when many rows reuse a panel that would otherwise straddle cache lines or crowd a few cache
  // sets.
  const Index span = product.k * b.row_stride * size;
  const bool is_near = span <= 8 * first_level_bytes;
  const bool is_small = b.column_stride == 1 && span <= first_level_bytes && product.n % lanes<T> == 0;
  const PackedPanels::Room room =
      product.packed == nullptr || is_small
          ? PackedPanels::Room{}
          : product.packed->find({b.at(first_k, 0), b.row_stride, b.column_stride, depth, product.n},
                                 depth * padded_width<T>(product.n) * size);
  T* const kept = reinterpret_cast<T*>(room.data);
  const bool use_in_place = kept == nullptr && b.column_stride == 1 &&
                            (span <= first_level_bytes || product.m < (is_near ? 129 : 24));
  // A single tile of rows has no time to spare for fetching.
  const bool may_be_distant =
      product.m > tile_rows(widest_panel) && product.k * product.n * size > 8 * first_level_bytes;
  for (Index column = 0; column < product.n; column += widest) {
    const Index width = std::min(widest, product.n - column);
    const Index padded = padded_width<T>(width);
    Panel<T> panel{
        b.at(first_k, column), b.row_stride, a, depth, column, width, product.accumulate || first_k > 0,
        next_depth == 0};
    if (!use_in_place || padded != width) {
      T* const copy = kept != nullptr ? kept + depth * column : packed.data();
      if (!room.is_filled) pack_padded<T>(copy, {panel.data, b.row_stride, b.column_stride}, depth, width);
      panel.data = copy;
      panel.stride = padded;
    }
    const Index columns_left = product.n - column - width;
    if (room.is_filled) {
      // What follows in the room is most often what is needed next.
      panel.ahead = {panel.data + depth * padded, depth * widest * size};
    } else if (may_be_distant && columns_left > 0) {
      panel.ahead = lookahead(b, first_k, depth, column + width, std::min(widest, columns_left));
    } else if (may_be_distant && next_depth > 0) {
      panel.ahead = lookahead(b, first_k + depth, next_depth, 0, std::min(widest, product.n));
    }
    if (!panel.ahead.is_done()) {
      panel.lines_per_stretch =
          panel.ahead.lines() * tile_rows(widest_panel) * stretch_depth / (product.m * depth) + 1;
    }
    multiply_panel(product, panel);
  }
}

template <class T>
void multiply_by_tiles(const Gemm<T>& product) {
  constexpr Index size = sizeof(T);
  const Index passes = (product.k + deepest_panel<T> - 1) / deepest_panel<T>;
  // In a transposed a, each step of k is a new cache line and often a new page. If many panels will pass over
  // it, it is worth turning round.
  const bool turn_a =
      product.a.column_stride * size > 1024 && product.n >= 4 * widest_panel * lanes<T> && product.k > 64;
  thread_local std::vector<T> turned;
  for (Index pass = 0; pass < passes; ++pass) {
    const auto start = [&](Index p) { return product.k * std::min(p, passes) / passes; };
    const Index depth = start(pass + 1) - start(pass);
    Matrix<const T> a{product.a.at(0, start(pass)), product.a.row_stride, product.a.column_stride};
    if (turn_a) {
      const Index stride = depth + lanes<T>;
      turned.resize(std::max(std::ssize(turned), product.m * stride));
      pack(turned.data(), stride, a, product.m, depth);
      a = {turned.data(), stride, 1};
    }
    multiply_pass(product, a, start(pass), depth, start(pass + 2) - start(pass + 1));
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
    unrolled<count>(
        [&](auto i) { sums[i] = multiply_add<T>(load(x + k), load(rows.at(i, 0) + k), sums[i]); });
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
      const T* x = columns.at(first_k, j);
      if (columns.row_stride != 1) {
        pack(packed.data(), depth, {x, 0, columns.row_stride}, 1, depth);
        x = packed.data();
      }
      const auto from = [&](Index i) { return Matrix<const T>{rows.at(i, first_k), rows.row_stride, 1}; };
      Index i = 0;
      for (; i + 4 <= m; i += 4) dots<T, 4>(x, from(i), depth, c.at(i, j), c.row_stride, add);
      for (; i < m; ++i) dots<T, 1>(x, from(i), depth, c.at(i, j), c.row_stride, add);
    }
  }
}

// Shapes too narrow to fill a tile's lanes. False if this is not one of them.
template <class T>
bool multiply_narrow(const Gemm<T>& p) {
  const Matrix<T> c{p.c, p.c_stride, 1};
  if (p.a.column_stride == 1 && p.n * (p.k / lanes<T> + 6) * 2 < p.k) {
    multiply_by_dots(p.a, p.m, p.b, p.n, p.k, c, p.accumulate);
  } else if (p.b.row_stride == 1 && p.b.column_stride != 1 && p.all_rows <= 2 && p.k >= lanes<T>) {
    multiply_by_dots(p.b.transposed(), p.n, p.a.transposed(), p.m, p.k, c.transposed(), p.accumulate);
  } else if (p.n == 1 && p.c_stride == 1 && p.a.row_stride == 1) {
    // A dense column is also a dense row, so the transposed product needs no other layout.
    multiply_by_tiles<T>({1, p.m, p.k, p.b.transposed(), p.a.transposed(), p.c, p.m, p.accumulate});
  } else if (p.b.row_stride == 1 && p.m <= 32 && p.k * p.n >= (1 << 16) && !p.accumulate) {
    // Turning a large b round would cost more than these few rows' arithmetic, so the product is turned
    // instead. Each element is the same sum in the same order.
    thread_local std::vector<T> turned;
    turned.resize(std::max(std::ssize(turned), p.n * p.m));
    multiply_by_tiles<T>({p.n, p.m, p.k, p.b.transposed(), p.a.transposed(), turned.data(), p.m});
    pack<T>(p.c, p.c_stride, {turned.data(), 1, p.m}, p.m, p.n);
  } else {
    return false;
  }
  return true;
}

}  // namespace

template <class T>
void gemm(const Gemm<T>& product) {
  if (product.subtract || !multiply_narrow(product)) return multiply_by_tiles(product);
  if (product.epilogue.empty()) return;
  // The epilogue alone is a product of depth zero.
  constexpr Index widest = widest_panel * lanes<T>;
  for (Index column = 0; column < product.n; column += widest) {
    Panel<T> panel{nullptr, 0, product.a, 0, column, std::min(widest, product.n - column), true, true};
    multiply_panel(product, panel);
  }
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

}  // namespace orrery::cpu
