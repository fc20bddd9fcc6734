#pragma once

#include <memory>

#include <orrery/core/tensor.hpp>

#include "tensor/layout.hpp"

namespace orrery {

class Trace;
struct Level;

// Uninitialised memory. Unless it is tiny, it starts on a cache line. The host cannot read a GPU's.
class Storage {
 public:
  explicit Storage(Index bytes, Device device = Device::cpu);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  std::byte* data() const { return data_; }
  Index bytes() const { return bytes_; }
  Device device() const { return device_; }

 private:
  alignas(16) std::array<std::byte, 64> tiny_;
  std::byte* data_ = nullptr;
  Index bytes_;
  Device device_;
};

// A tensor is one of three things, and exactly one of `storage`, `trace` and `level` is set.
struct TensorBody {
  Layout layout;
  Dtype dtype;

  // Stored: a view of elements in memory.
  std::shared_ptr<Storage> storage;

  // Traced: a view of the result of node `id` in a graph that is being recorded.
  std::shared_ptr<Trace> trace;

  // Tracked: `primal` as seen by one derivative, with its `tangent` (forward) or its entry `id` on the tape
  // (reverse).
  std::shared_ptr<Level> level;
  Tensor primal;
  Tensor tangent;

  int id = 0;

  bool is_on_gpu() const { return storage && storage->device() == Device::cuda; }

  // Of a stored tensor.
  std::byte* first_element() const { return storage->data() + layout.offset * size_of(dtype); }
};

// Reading a value that is not known yet.
class TracedValueError : public Error {
 public:
  using Error::Error;
};

// `x` as no derivative sees it.
inline const Tensor& untracked(const Tensor& x) {
  const Tensor* inner = &x;
  while (inner->body().level) inner = &inner->body().primal;
  return *inner;
}

// An axis counted from the end if negative, as a number in [0, rank). The error names `op`.
int axis_of(std::string_view op, Index axis, int rank);
void require_valid_shape(std::string_view op, const Shape& shape);

// A dense tensor whose elements are still to be written.
Tensor blank_on(Device device, const Shape& shape, Dtype dtype);

inline Tensor make_tensor(TensorBody&& body) { return Tensor(std::make_shared<TensorBody>(std::move(body))); }

}  // namespace orrery
