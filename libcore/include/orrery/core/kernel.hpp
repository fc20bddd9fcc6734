#pragma once

#include <functional>
#include <span>
#include <string>

#include <orrery/core/tensor.hpp>

namespace orrery {

// A dense, row-major array in host memory, lent to a kernel for one call.
struct HostArray {
  void* data;
  Shape shape;
  Dtype dtype;

  // Throws unless T is the array's own type.
  template <Element T>
  std::span<T> elements() const {
    require_dtype(dtype_of<T>);
    return {static_cast<T*>(data), static_cast<std::size_t>(shape.elements())};
  }

  void require_dtype(Dtype wanted) const;
};

// Outside code as an op: the last resort, since it does not fuse, and a GPU has to wait while the host runs
// it. It has no derivative until it is made the `value` of a `CustomOp` or an `Elementwise`.
struct Kernel {
  std::string name;
  // Must write all of `result`, leave `inputs` alone and depend on nothing else: equal calls are merged and
  // unused ones dropped.
  std::function<void(std::span<const HostArray> inputs, const HostArray& result)> run;
  // Row r of the result needs only row r of each input, so `run` may be given blocks of rows on several
  // threads.
  bool independent_rows = false;

  Tensor operator()(const Tensors& inputs, const Shape& shape, Dtype dtype) const;
};

}  // namespace orrery
