#include "cuda/module/memory.hpp"

#include <bit>
#include <cstdlib>
#include <cstring>

#include "cuda/module/check.hpp"

namespace orrery::cuda {
namespace {

Index round_up(Index bytes, Index unit) { return (bytes + unit - 1) / unit * unit; }

[[noreturn]] void throw_out_of_memory(Index bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  ORRERY_CALL(cuMemGetInfo, &free, &total);
  throw Error("out of GPU memory: could not allocate " + std::to_string(bytes) + " bytes, with " +
              std::to_string(free >> 20) + " of " + std::to_string(total >> 20) +
              " MiB free; use a smaller batch or model, or the CPU");
}

}  // namespace

Pool::Pool(CUstream stream) : stream_(stream) {
  const char* setting = std::getenv("ORRERY_CUDA_POOL");
  keeps_blocks_ = setting == nullptr || std::string_view(setting) != "0";
}

// Sixteen sizes to each doubling, so that blocks are shared between shapes and little is wasted.
Index Pool::block_size(Index bytes) const {
  if (!keeps_blocks_) return bytes;
  return round_up(bytes, std::max<Index>(512, static_cast<Index>(std::bit_floor<Word>(bytes)) / 16));
}

Word Pool::allocate(Index bytes) {
  const Index size = block_size(bytes);
  if (const auto fit = idle_.lower_bound({size, 0}); fit != idle_.end() && fit->first == size)
    return idle_.extract(fit).value().second;
  CUdeviceptr address = 0;
  CUresult status = cuMemAlloc(&address, size);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    free_idle_blocks();
    status = cuMemAlloc(&address, size);
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw_out_of_memory(bytes);
  check(status, "cuMemAlloc");
  return address;
}

void Pool::release(Word address, Index bytes) noexcept {
  if (keeps_blocks_) {
    idle_.emplace(block_size(bytes), address);
  } else {
    ORRERY_CLEAN_UP(cuStreamSynchronize, stream_);
    ORRERY_CLEAN_UP(cuMemFree, address);
  }
}

void Pool::free_idle_blocks() {
  ORRERY_CALL(cuStreamSynchronize, stream_);
  ++generation_;
  while (!idle_.empty()) ORRERY_CALL(cuMemFree, idle_.extract(idle_.begin()).value().second);
}

Staging::Staging(CUstream stream) : stream_(stream) {
  for (Segment& segment : segments_) {
    void* data = nullptr;
    ORRERY_CALL(cuMemHostAlloc, &data, segment_bytes, 0);
    segment.data = static_cast<std::byte*>(data);
    ORRERY_CALL(cuEventCreate, &segment.emptied, CU_EVENT_DISABLE_TIMING);
  }
}

void Staging::upload(Word destination, const std::byte* source, Index bytes) {
  for (Index done = 0; done < bytes;) {
    if (used_ == segment_bytes) take_next_segment();
    const Index count = std::min(bytes - done, segment_bytes - used_);
    std::byte* const pinned = segments_[current_].data + used_;
    std::memcpy(pinned, source + done, count);
    ORRERY_CALL(cuMemcpyHtoDAsync, destination + done, pinned, count, stream_);
    used_ += round_up(count, 256);
    done += count;
  }
}

// An event that was never recorded counts as complete.
void Staging::take_next_segment() {
  ORRERY_CALL(cuEventRecord, segments_[current_].emptied, stream_);
  const std::size_t next = (current_ + 1) % segments_.size();
  ORRERY_CALL(cuEventSynchronize, segments_[next].emptied);
  current_ = next;
  used_ = 0;
}

}  // namespace orrery::cuda
