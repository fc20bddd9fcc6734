#include "ops/promotion.hpp"

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery {

Tensor Term::as(Dtype dtype) const {
  if (!is_number()) return astype(*tensor_, dtype);
  return dispatch(dtype, [&]<class T>(T) {
    return scalar(std::floating_point<T> ? static_cast<T>(real_) : static_cast<T>(integer_));
  });
}

Dtype common_dtype(const Term& a, const Term& b) {
  if (a.is_number() == b.is_number()) return std::max(a.dtype(), b.dtype());
  const Term& number = a.is_number() ? a : b;
  const Dtype dtype = (a.is_number() ? b : a).dtype();
  const bool fits_int32 = dtype == int32 && number.dtype() == int64 && std::abs(number.number()) < 0x1p31;
  return is_floating(dtype) || fits_int32 ? dtype : std::max(dtype, number.dtype());
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    Index& size = result[axis + result.rank() - shorter.rank()];
    if (size == 1) {
      size = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != size) {
      throw Error(
          fmt::format("{}: the shapes {} and {} do not broadcast; counted from the last axis, sizes must be "
                      "equal or 1 (expand_dims "
                      "adds an axis)",
                      op, to_string(a), to_string(b)));
    }
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.rank() <= to.rank() &&
         std::equal(from.begin(), from.end(), to.end() - from.rank(),
                    [](Index size, Index wanted) { return size == 1 || size == wanted; });
}

Tensor unbroadcast(const Tensor& x, const Shape& shape) {
  const int added = x.rank() - shape.rank();
  Shape axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis < added || shape[axis - added] != x.shape()[axis]) axes.push_back(axis);
  }
  return reshape(sum(x, axes), shape);
}

}  // namespace orrery
