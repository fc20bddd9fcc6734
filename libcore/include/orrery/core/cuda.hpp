#pragma once

// The GPU itself. To compute on it, move tensors there with `to(x, Device::cuda)`; none of this is needed.

#include <optional>
#include <string>

#include <orrery/core/tensor.hpp>

namespace orrery::cuda {

// What is missing, such as the driver, or nothing if there is a GPU to use. The first call starts it.
std::optional<std::string> why_unavailable();

// "NVIDIA H100 80GB HBM3, sm_90, 79 GiB"
std::string description();

// Work is queued, and reading a value waits for it. So does this, for timing. Either throws if a compiled
// function has met a bad index or a failed `require_rows` since the last wait.
void synchronise();

struct Settings {
  // Lets cuBLAS round the factors of float32 products to 10 bits, for several times the speed.
  bool tf32 = false;
  // Products of up to this many multiplications are fused with their neighbours, which saves launches. With
  // 0, all go to cuBLAS.
  Index largest_fused_product = Index{1} << 23;
};

// They apply to eager ops, and to functions that are traced afterwards.
void set_settings(const Settings& settings);
Settings settings();

// CUDA C++ as an eager op, with no derivative. It is compiled on first use, and cached on disk.
struct Kernel {
  // Defines `void run(std::int64_t thread, const A* first_input, ..., R* result)`, with the C++ types of the
  // dtypes. Every function is a device function. There are no headers, but there are the integer types and
  // `std::array`. Multiplications and additions are fused only by calling `fma`.
  std::string source;

  // Calls `run` for each thread in [0, threads), on dense copies of the inputs where they need one. Together
  // they must write all of the result.
  Tensor operator()(Index threads, const Tensors& inputs, const Shape& shape, Dtype dtype) const;
};

}  // namespace orrery::cuda
