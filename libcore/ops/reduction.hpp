#pragma once

#include <orrery/core/ops/reduce.hpp>

#include "graph/primitive.hpp"

namespace orrery {

// The axes of one shape that a reduction removes.
class Reduction {
 public:
  // Errors name `op`.
  Reduction(std::string_view op, const Shape& shape, const Axes& axes);

  // In increasing order.
  const Shape& axes() const { return axes_; }
  // How many elements go into each result.
  Index count() const;
  Shape result_shape(Dims dims) const;

  // The primitive, with no derivative. `count()` must be positive.
  Tensor run(MapOp op, const Tensor& x, Dims dims) const;
  // The reduced axes as one, placed last.
  Tensor gathered(const Tensor& x) const;

 private:
  Shape shape_;
  Shape axes_;
};

}  // namespace orrery
