#pragma once

// Sums are pairwise, in an order that depends only on the shapes.

#include <optional>

#include <orrery/core/tensor.hpp>

namespace orrery {

// One axis, several, or by default all.
struct Axes {
  Axes() = default;
  Axes(int axis) : listed(Shape{axis}) {}
  Axes(std::initializer_list<Index> axes) : listed(axes) {}
  Axes(const Shape& axes) : listed(axes) {}

  std::optional<Shape> listed;
};

inline const Axes all_axes;

// `sum(x, 1, keep_dims)` leaves the reduced axes in place, with size 1.
enum class Dims : bool { drop, keep };
inline constexpr Dims keep_dims = Dims::keep;

// Bools and int32 add and multiply as int64.
Tensor sum(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor prod(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor mean(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
// Divides by the count less `ddof`.
Tensor var(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop, int ddof = 0);
Tensor stddev(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop, int ddof = 0);

// Ties share the slope equally.
Tensor max(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor min(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
// The first position, or the first NaN, counted in row-major order over the reduced axes.
Tensor argmax(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor argmin(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor any(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor all(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);

// Euclidean, without overflow. At zero its gradient is zero; `squared_norm` is smooth there.
Tensor norm(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor squared_norm(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);

// If every term is -infinity, so is the result, and its gradient is zero.
Tensor logsumexp(const Tensor& x, const Axes& axes = {}, Dims dims = Dims::drop);
Tensor softmax(const Tensor& x, const Axes& axes = -1);
Tensor log_softmax(const Tensor& x, const Axes& axes = -1);

Tensor cumsum(const Tensor& x, int axis);

}  // namespace orrery
