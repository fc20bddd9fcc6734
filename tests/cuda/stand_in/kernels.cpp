// Loads the kernels that were built for the host, and runs them over their grids.

#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include <boost/context/fiber.hpp>
#include <dlfcn.h>
#include <unistd.h>

#include "cuda/stand_in/stand_in.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct CUfunc_st {
  std::string signature;
  void (*call)(const std::uint64_t* words);
};

extern "C" {
unsigned threadIdx = 0;
unsigned blockIdx = 0;
}

namespace orrery::stand_in {
namespace {

using boost::context::fiber;

constexpr unsigned block_threads = 256;

// The threads of a block take turns, each running to its next barrier.
class Block {
 public:
  Block() {
    for (unsigned thread = 0; thread < block_threads; ++thread) {
      threads_.emplace_back(std::allocator_arg, boost::context::fixedsize_stack(256 << 10),
                            [this](fiber&& caller) {
                              for (scheduler_ = std::move(caller);; pause()) {
                                (*kernel_)();
                                ++finished_;
                              }
                              return std::move(scheduler_);
                            });
    }
  }

  // Forwards or backwards by turns, so that a missing barrier changes the result.
  void run(const std::function<void()>& kernel) {
    kernel_ = &kernel;
    backwards_ = !backwards_;
    finished_ = 0;
    resume(0);
    if (finished_ == 1) {
      // Then no thread may meet a barrier, and none needs a stack of its own.
      for (unsigned turn = 1; turn < block_threads; ++turn) {
        threadIdx = thread_at(turn);
        kernel();
      }
      return;
    }
    for (unsigned first = 1; finished_ == 0; first = 0) {
      for (unsigned turn = first; turn < block_threads; ++turn) resume(turn);
    }
    require(finished_ == block_threads, "every thread of a block must reach each barrier");
  }

  void pause() {
    require(static_cast<bool>(scheduler_), "every thread of a block must reach each barrier");
    scheduler_ = std::move(scheduler_).resume();
  }

 private:
  unsigned thread_at(unsigned turn) const { return backwards_ ? block_threads - 1 - turn : turn; }

  void resume(unsigned turn) {
    threadIdx = thread_at(turn);
    threads_[turn] = std::move(threads_[turn]).resume();
  }

  std::vector<fiber> threads_;
  fiber scheduler_;
  const std::function<void()>* kernel_ = nullptr;
  unsigned finished_ = 0;
  bool backwards_ = false;
};

Block& block() {
  static auto* const only = new Block;
  return *only;
}

}  // namespace

}  // namespace orrery::stand_in

using namespace orrery::stand_in;

extern "C" void __syncthreads() { block().pause(); }  // NOLINT(bugprone-reserved-identifier)

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  require_context();
  static long count = 0;
  std::streamsize size = 0;
  std::memcpy(&size, image, sizeof size);
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() /
      ("orrery-kernels-" + std::to_string(::getpid()) + "-" + std::to_string(++count));
  std::ofstream(path).write(static_cast<const char*>(image) + sizeof size, size);
  *module = static_cast<CUmodule>(::dlopen(path.c_str(), RTLD_NOW));
  std::filesystem::remove(path);
  if (*module == nullptr) require(false, ::dlerror());
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  void* const signature = ::dlsym(module, (name + std::string("_signature")).c_str());
  void* const call = ::dlsym(module, (name + std::string("_call")).c_str());
  if (call == nullptr) return CUDA_ERROR_NOT_FOUND;
  *function = new CUfunc_st{reinterpret_cast<const char* (*)()>(signature)(),
                            reinterpret_cast<decltype(CUfunc_st::call)>(call)};
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  require(blocks >= 1 && blocks < 1U << 31 && grid_y == 1 && grid_z == 1, "a grid has 1 to 2^31 - 1 blocks");
  require(threads == block_threads && block_y == 1 && block_z == 1 && shared_bytes == 0 && extra == nullptr,
          "a block has the threads that its kernel was compiled for");
  require(function->signature.size() <= 4096 / 8 && function->signature.find('?') == std::string::npos,
          "a kernel has at most 4 kB of parameters, of eight bytes each");
  std::vector<std::uint64_t> words(function->signature.size());
  for (std::size_t i = 0; i < words.size(); ++i) std::memcpy(&words[i], parameters[i], 8);
  if (!is_capturing(stream)) ++stand_in_meters.launches;
  enqueue(stream, [=] {
    std::vector<std::uint64_t> local = words;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (function->signature[i] == 'p' && words[i] != 0)
        local[i] = reinterpret_cast<std::uint64_t>(host_view(words[i], 1));
    }
    if (is_dry_run()) return;
    // Last first, since blocks have no order.
    for (blockIdx = blocks; blockIdx-- > 0;) block().run([&] { function->call(local.data()); });
  });
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
