#pragma once

#include <memory>

#include <orrery/core/tensor.hpp>

#include "tensor/layout.hpp"

namespace orrery {

class Trace;
struct Level;

// Uninitialised memory that starts on a cache line.
class Storage {
 public:
  explicit Storage(Index bytes);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  std::byte* data() const { return data_; }
  Index bytes() const { return bytes_; }

 private:
  std::byte* data_;
  Index bytes_;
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
};

inline Tensor make_tensor(TensorBody&& body) { return Tensor(std::make_shared<TensorBody>(std::move(body))); }

}  // namespace orrery
