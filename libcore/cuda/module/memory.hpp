#pragma once

#include <array>
#include <set>

#include <cuda.h>

#include "cuda/driver.hpp"

namespace orrery::cuda {

// Keeps released blocks for reuse, since freeing one makes the host wait for the device. With
// ORRERY_CUDA_POOL=0 each block is allocated and freed at its exact size, which lets a memory checker see
// every overrun.
class Pool {
 public:
  explicit Pool(CUstream stream);

  Word allocate(Index bytes);
  void release(Word address, Index bytes) noexcept;
  Word generation() const { return generation_; }

 private:
  Index block_size(Index bytes) const;
  void free_idle_blocks();

  CUstream stream_;
  bool keeps_blocks_;
  // By size and then address. Taking the lowest makes a loop's addresses repeat, and so its graphs.
  std::set<std::pair<Index, Word>> idle_;
  Word generation_ = 0;
};

// Pinned memory, from which the device copies by itself while the host goes on to make the next batch.
class Staging {
 public:
  explicit Staging(CUstream stream);

  void upload(Word destination, const std::byte* source, Index bytes);

 private:
  struct Segment {
    std::byte* data = nullptr;
    CUevent emptied = nullptr;
  };
  static constexpr Index segment_bytes = Index{16} << 20;

  void take_next_segment();

  CUstream stream_;
  std::array<Segment, 4> segments_;
  std::size_t current_ = 0;
  Index used_ = 0;
};

}  // namespace orrery::cuda
