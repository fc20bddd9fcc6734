#pragma once

#include <span>

#include "cpu/prefetch.hpp"
#include "graph/primitive.hpp"

namespace orrery::cpu {

class PackedPanels;

template <class T>
struct Matrix {
  T* data;
  Index row_stride;
  Index column_stride;

  T* at(Index row, Index column) const { return data + row * row_stride + column * column_stride; }
  Matrix transposed() const { return {data, column_stride, row_stride}; }
};

// Something done to a finished tile of the product while it is in registers: add, multiply, gate or relu,
// with `operand` on the right, or `convert`, which stores a copy there. The operand's column stride is 0
// or 1.
template <class T>
struct EpilogueOp {
  MapOp op;
  Matrix<T> operand;
};

// c = epilogue(a b), or epilogue(c + a b), for a [m, k], b [k, n] and c [m, n], whose rows are dense.
template <class T>
struct Gemm {
  Index m;
  Index n;
  Index k;
  Matrix<const T> a;
  Matrix<const T> b;
  T* c;
  Index c_stride;
  bool accumulate = false;
  std::span<const EpilogueOp<T>> epilogue;
  // The rows of the whole product, of which these are a block. The method depends on it rather than on m, so
  // that the rounding does not depend on how the rows are shared out.
  Index all_rows = m;
  // With `accumulate`: c - a b instead.
  bool subtract = false;
  Backlog* backlog = nullptr;
  // Where b may be kept for other rows of a.
  PackedPanels* packed = nullptr;
};

// On the calling thread.
template <class T>
void gemm(const Gemm<T>& product);

}  // namespace orrery::cpu
