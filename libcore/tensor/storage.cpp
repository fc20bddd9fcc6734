#include <fmt/core.h>
#include <sys/mman.h>
#include <tbb/scalable_allocator.h>

#include "cuda/device.hpp"
#include "tensor/body.hpp"

namespace orrery {
namespace {

// TBB's allocator keeps large blocks for reuse, where glibc's would fault their pages in afresh for every
// result. AddressSanitizer sees only the standard one.
#ifdef __SANITIZE_ADDRESS__
void* allocate(std::size_t bytes) { return ::operator new(bytes, std::align_val_t{64}, std::nothrow); }
void release(void* data) { ::operator delete(data, std::align_val_t{64}); }
#else
void* allocate(std::size_t bytes) { return scalable_aligned_malloc(bytes, 64); }
void release(void* data) { scalable_aligned_free(data); }
#endif

// Huge pages spare a pass over a large tensor most of its address translations. The kernel may ignore the
// request.
void ask_for_huge_pages(void* data, std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page = 4 << 10;
  constexpr std::size_t huge_page = 2 << 20;
  if (bytes > huge_page && std::align(page, page, data, bytes) != nullptr)
    ::madvise(data, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace

Storage::Storage(Index bytes, Device device) : bytes_(bytes), device_(device) {
  if (device == Device::cuda) {
    cuda::Driver& driver = cuda::driver();
    if (bytes > 0)
      data_ = reinterpret_cast<std::byte*>(driver.allocate(bytes));  // NOLINT(performance-no-int-to-ptr)
    return;
  }
  data_ = tiny_.data();
  if (bytes <= std::ssize(tiny_)) return;
  data_ = static_cast<std::byte*>(allocate(bytes));
  if (data_ == nullptr)
    throw Error(fmt::format("out of memory: could not allocate {} bytes for a tensor", bytes));
  ask_for_huge_pages(data_, bytes);
}

Storage::~Storage() {
  if (data_ == tiny_.data()) return;
  if (device_ == Device::cpu) {
    release(data_);
  } else if (bytes_ > 0) {
    cuda::driver().release(reinterpret_cast<cuda::Word>(data_), bytes_);
  }
}

}  // namespace orrery
