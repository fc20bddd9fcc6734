#include "tensor/layout.hpp"

namespace orrery {

Layout Layout::dense(const Shape& shape) {
  Layout layout{shape, shape};
  Index stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  return layout;
}

Layout Layout::broadcast(const Shape& target) const {
  Layout result{target, target, offset};
  const int added = target.rank() - shape.rank();
  for (int axis = 0; axis < target.rank(); ++axis) {
    const bool kept = axis >= added && shape[axis - added] == target[axis];
    result.strides[axis] = kept ? strides[axis - added] : 0;
  }
  return result;
}

Layout Layout::permuted(const Shape& order) const {
  Layout result = *this;
  for (int axis = 0; axis < order.rank(); ++axis) {
    result.shape[axis] = shape[order[axis]];
    result.strides[axis] = strides[order[axis]];
  }
  return result;
}

Layout Layout::sliced(int axis, Index start, Index count, Index step) const {
  return {shape.with(axis, count), strides.with(axis, count > 1 ? strides[axis] * step : strides[axis]),
          count > 0 ? offset + start * strides[axis] : offset};
}

// Each collapsed axis is evenly spaced, so it can be split any way; a new axis cannot span two of them.
std::optional<Layout> Layout::reshaped(const Shape& target) const {
  Layout result = dense(target);
  result.offset = offset;
  if (is_dense()) return result;
  const Layout runs = collapsed();
  int run = runs.shape.rank() - 1;
  Index used = 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    if (used == runs.shape[run] && run > 0) {
      --run;
      used = 1;
    }
    result.strides[axis] = runs.strides[run] * used;
    used *= target[axis];
    if (runs.shape[run] % used != 0) return std::nullopt;
  }
  return result;
}

Layout Layout::part(int first, int last) const {
  return {shape.part(first, last), strides.part(first, last), offset};
}

Layout Layout::collapsed() const {
  Layout result{{}, {}, offset};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!result.shape.empty() && result.strides.back() == strides[axis] * shape[axis]) {
      result.shape.back() *= shape[axis];
      result.strides.back() = strides[axis];
    } else {
      result.shape.push_back(shape[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  return result.shape.empty() ? Layout{{1}, {1}, offset} : result;
}

Index Layout::position(Index flat) const {
  Index result = offset;
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    result += flat % shape[axis] * strides[axis];
    flat /= shape[axis];
  }
  return shape.empty() ? result : result + flat * strides[0];
}

}  // namespace orrery
