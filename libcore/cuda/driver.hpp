#pragma once

// All that Orrery asks of NVIDIA's libraries. The module in `module/` supplies it, and nothing else links to
// them, so a program starts without a driver.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <orrery/core/shape.hpp>

namespace orrery::cuda {

// An address on the device, or any other argument of a kernel.
using Word = std::uint64_t;

inline constexpr int block_threads = 256;

// Products that are given different workspaces may run at the same time.
inline constexpr int product_workspaces = 4;

struct Launch {
  void* function = nullptr;
  unsigned blocks = 0;
};

// C = op(A) op(B) for each of a batch, in cuBLAS's column-major terms. Its arguments are A, B and C.
struct Product {
  struct Factor {
    bool transposed = false;
    int leading = 0;
    Index batch_stride = 0;
  };

  int m = 0, n = 0, k = 0, batch = 0;
  Factor a, b;
  enum class Arithmetic : std::uint8_t { float32, tf32, float64 } arithmetic = Arithmetic::float32;
  int workspace = 0;
};

struct Task {
  std::variant<Launch, Product> work;
  std::vector<Word> arguments;
  // The earlier tasks of its list that it must wait for.
  std::vector<int> after;
};

// Tasks as one CUDA graph, with the addresses that they had when it was recorded.
class RecordedTasks {
 public:
  virtual ~RecordedTasks() = default;
  virtual void replay() = 0;
};

// Copies, tasks and replays join one queue and take effect in order, so memory may be released as soon as its
// last use is queued. Any thread may call. Every failure is an `Error`.
class Driver {
 public:
  virtual ~Driver() = default;

  // "NVIDIA H100 80GB HBM3, sm_90, 79 GiB"
  virtual std::string description() const = 0;

  virtual Word allocate(Index bytes) = 0;
  virtual void release(Word address, Index bytes) noexcept = 0;
  // How often the pool has been emptied. Graphs from before that refer to memory that is gone.
  virtual Word pool_generation() = 0;

  // `source` may be reused at once. It does not wait for the queue.
  virtual void upload(Word destination, const std::byte* source, Index bytes) = 0;
  // These two do.
  virtual void download(std::byte* destination, Word source, Index bytes) = 0;
  virtual void synchronise() = 0;

  // All but the source that decides what `compile` returns.
  virtual std::string compiler() const = 0;
  virtual std::string compile(const std::string& source) const = 0;
  virtual std::vector<void*> load(const std::string& image, std::span<const std::string> kernels) = 0;

  virtual void launch(std::span<const Task> tasks) = 0;
  virtual std::unique_ptr<RecordedTasks> record(std::span<const Task> tasks) = 0;
};

}  // namespace orrery::cuda

// The module's one symbol. It throws if there is no device. Raise the number with any change to this file.
extern "C" [[gnu::visibility("default")]] orrery::cuda::Driver* orrery_cuda_driver_1(int local_rank);
