#include <fmt/core.h>

#include <orrery/core/ops.hpp>

namespace orrery {

Tensor full(const Shape& shape, double value, Dtype dtype) {
  return broadcast_to(is_floating(dtype) ? Term(value).as(dtype) : astype(scalar(value), dtype), shape);
}

Tensor zeros(const Shape& shape, Dtype dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, Dtype dtype) { return full(shape, 1, dtype); }
Tensor full_like(const Tensor& x, double value) { return full(x.shape(), value, x.dtype()); }
Tensor zeros_like(const Tensor& x) { return full_like(x, 0); }
Tensor ones_like(const Tensor& x) { return full_like(x, 1); }

Tensor arange(Index stop) { return arange(0, stop); }

Tensor arange(Index start, Index stop, Index step) {
  if (step == 0) throw Error("arange: the step is 0");
  const Index count = std::max<Index>(0, (stop - start + step - (step > 0 ? 1 : -1)) / step);
  const BlankTensor result = blank_tensor({count}, int64);
  const std::span<Index> elements = result.elements<Index>();
  for (Index i = 0; i < count; ++i) elements[i] = start + i * step;
  return result.tensor;
}

Tensor linspace(double start, double stop, Index count, Dtype dtype) {
  if (count < 0) throw Error(fmt::format("linspace: the count is {}; it cannot be negative", count));
  const Tensor share = arange(count) / std::max<Index>(1, count - 1);
  return astype(where(share == 1, stop, start + (stop - start) * share), dtype);
}

Tensor eye(Index size, Dtype dtype) { return one_hot(arange(size), size, dtype); }

}  // namespace orrery
