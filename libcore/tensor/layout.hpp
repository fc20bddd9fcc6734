#pragma once

#include <optional>

#include <orrery/core/shape.hpp>

namespace orrery {

// Where a tensor's elements lie in a buffer: element (i, j, ...) is at offset + i strides[0] + j strides[1] +
// ... Every view is a change of layout, for stored and for traced tensors alike.
struct Layout {
  Shape shape;
  Shape strides;
  Index offset = 0;

  static Layout dense(const Shape& shape);

  // The elements follow each other in row-major order.
  bool is_dense() const {
    Index expected = 1;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] != 1 && strides[axis] != expected) return shape.elements() == 0;
      expected *= shape[axis];
    }
    return true;
  }

  // Every element is the same one.
  bool is_uniform() const {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != 1 && strides[axis] != 0) return false;
    }
    return true;
  }

  // This is a whole buffer of `elements`, in its own order.
  bool covers(Index elements) const { return offset == 0 && shape.elements() == elements && is_dense(); }

  // `target` must be a valid broadcast of the shape.
  Layout broadcast(const Shape& target) const;
  Layout permuted(const Shape& order) const;
  Layout sliced(int axis, Index start, Index count, Index step) const;
  // Nothing if the elements would have to move.
  std::optional<Layout> reshaped(const Shape& target) const;
  // Axes [first, last) alone.
  Layout part(int first, int last = max_rank) const;
  // The same elements in the same order on as few axes as possible, and at least one.
  Layout collapsed() const;

  // The position of the element that comes `flat`-th in row-major order.
  Index position(Index flat) const;

  bool operator==(const Layout&) const = default;
};

}  // namespace orrery
