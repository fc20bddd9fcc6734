#include "cuda/device.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include <dlfcn.h>
#include <fmt/core.h>

#include <orrery/core/cuda.hpp>
#include <orrery/core/philox.hpp>
#include <orrery/core/ranks.hpp>
#include <orrery/core/rows.hpp>

#include "cuda/options.hpp"
#include "graph/emit.hpp"

namespace orrery::cuda {
namespace {

struct Loaded {
  Driver* driver = nullptr;
  std::string failure;
};

Loaded load() {
  if (!has_module)
    return {.failure =
                "this Orrery was built without CUDA; build it with -Dcuda=enabled and the CUDA 13 toolkit"};
  // The module takes the driver's symbols from here. Finding it missing takes a millisecond, and loading
  // cuBLAS two hundred.
  if (::dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    return {.failure = fmt::format("there is no NVIDIA driver ({})", ::dlerror())};
  void* const module = ::dlopen("liborrery-cuda.so", RTLD_NOW);
  void* const start = module == nullptr ? nullptr : ::dlsym(module, "orrery_cuda_driver_1");
  if (start == nullptr) {
    return {.failure = fmt::format(
                "the CUDA module did not load ({}); it needs NVRTC, cuBLAS and a driver for CUDA 13",
                ::dlerror())};
  }
  try {
    return {reinterpret_cast<decltype(&orrery_cuda_driver_1)>(start)(ranks::launch().local_rank)};
  } catch (const Error& error) {
    return {.failure = fmt::format("no GPU could be started ({})", error.what())};
  }
}

// Never destroyed, so that a static tensor can still release its memory at exit.
const Loaded& loaded() {
  static const Loaded* const once = new Loaded(load());
  return *once;
}

// A cause, a value and its limit.
using Fault = std::array<Word, 3>;
constexpr Word bad_index = 1;

void clear_fault(Word record) {
  const Fault none{};
  driver().upload(record, reinterpret_cast<const std::byte*>(none.data()), sizeof none);
}

std::atomic<bool> may_have_fault = false;

// Guards both of these.
std::mutex mutex;
Settings current_settings;
std::map<Word, std::string>& causes() {
  static std::map<Word, std::string> by_code;
  return by_code;
}

}  // namespace

Driver& driver() {
  if (loaded().driver == nullptr) throw InputError("cannot use the GPU: " + loaded().failure);
  return *loaded().driver;
}

std::optional<std::string> why_unavailable() {
  return loaded().driver == nullptr ? std::optional(loaded().failure) : std::nullopt;
}

std::string description() { return driver().description(); }

void synchronise() {
  driver().synchronise();
  throw_any_fault();
}

void set_settings(const Settings& settings) {
  const std::scoped_lock lock(mutex);
  current_settings = settings;
}

Settings settings() {
  const std::scoped_lock lock(mutex);
  return current_settings;
}

Tensor transfer(const Tensor& x) {
  const Layout& layout = x.body().layout;
  Layout distinct = layout;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (layout.strides[axis] == 0) distinct.shape[axis] = std::min<Index>(1, layout.shape[axis]);
  }
  const Tensor source = dense(with_layout(x, distinct));
  const bool downwards = x.body().is_on_gpu();
  const Tensor copy = blank_on(downwards ? Device::cpu : Device::cuda, distinct.shape, x.dtype());
  if (const Index bytes = copy.body().storage->bytes(); bytes > 0 && downwards) {
    throw_any_fault();
    driver().download(copy.body().first_element(), address_of(source), bytes);
  } else if (bytes > 0) {
    driver().upload(address_of(copy), source.body().first_element(), bytes);
  }
  return with_layout(copy, copy.body().layout.broadcast(layout.shape));
}

Word fault_record() {
  static const Word record = [] {
    const Word address = driver().allocate(sizeof(Fault));
    clear_fault(address);
    return address;
  }();
  return record;
}

Word fault_code(const std::string& cause) {
  Word hash = 0;
  for (const char letter : cause) hash = philox(hash, static_cast<unsigned char>(letter))[0];
  const std::scoped_lock lock(mutex);
  return causes().emplace(hash | 2, cause).first->first;
}

void note_possible_fault() { may_have_fault = true; }

void throw_any_fault() {
  if (!may_have_fault.exchange(false)) return;
  Fault fault{};
  driver().download(reinterpret_cast<std::byte*>(fault.data()), fault_record(), sizeof fault);
  const auto [cause, value, limit] = fault;
  if (cause == 0) return;
  clear_fault(fault_record());
  if (cause == bad_index)
    throw Error(
        fmt::format("index {} is out of range for an axis of size {}", static_cast<Index>(value), limit));
  const std::scoped_lock lock(mutex);
  throw RowError(static_cast<Index>(value), causes().at(cause));
}

}  // namespace orrery::cuda
