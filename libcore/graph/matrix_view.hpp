#pragma once

#include <optional>

#include "tensor/layout.hpp"

namespace orrery {

// A view of a dense matrix in which each axis moves either down the rows or along one. It can be carried over
// to the same matrix stored in another way.
struct MatrixView {
  Layout layout;
  Index width;
  Index lowest_column;
  Index highest_column;

  // Where element (i, j) is at origin + i row_stride + j column_stride.
  Layout with_strides(Index row_stride, Index column_stride, Index origin = 0) const {
    const auto moved = [&](Index step) { return step / width * row_stride + step % width * column_stride; };
    Layout result{layout.shape, layout.strides, origin + moved(layout.offset)};
    for (int axis = 0; axis < layout.shape.rank(); ++axis) result.strides[axis] = moved(layout.strides[axis]);
    return result;
  }
};

// Nothing if an axis runs from one row into the next.
inline std::optional<MatrixView> as_matrix_view(const Layout& layout, Index width) {
  MatrixView view{layout, width, layout.offset % width, layout.offset % width};
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    const Index stride = layout.strides[axis];
    if (stride % width != 0)
      (stride > 0 ? view.highest_column : view.lowest_column) += stride * (layout.shape[axis] - 1);
  }
  return view.lowest_column >= 0 && view.highest_column < width ? std::optional(view) : std::nullopt;
}

}  // namespace orrery
