#pragma once

// These tests run twice: on the stand-in, and on a real GPU if there is one.

#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>

#include <orrery/core.hpp>
#include <orrery/core/cuda.hpp>

#include "check.hpp"
#include "cuda/stand_in/meters.hpp"

namespace orrery::testing {

// A fixture. Without a GPU the whole program ends as skipped.
struct Gpu {
  Gpu() {
    if (const auto cause = cuda::why_unavailable()) {
      std::fprintf(stderr, "Skipped: %s\n", cause->c_str());
      std::_Exit(77);
    }
    meters = static_cast<StandInMeters*>(::dlsym(RTLD_DEFAULT, "stand_in_meters"));
  }
  ~Gpu() { cuda::set_settings({}); }

  // Null on a real GPU.
  StandInMeters* meters;
};

template <class Tree>
Tree on_gpu(const Tree& tree) {
  return to(tree, Device::cuda);
}

// Each tensor to within this share of its largest finite element, or of 1.
inline CheckResult all_close(const Tensors& actual, const Tensors& expected, double share) {
  if (actual.size() != expected.size()) return {"the numbers of tensors differ"};
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Tensor& wanted = expected[i];
    const bool rounds = is_floating(wanted.dtype()) && wanted.size() > 0;
    const double scale = rounds ? std::max(1.0, max(where(isfinite(wanted), abs(wanted), 0)).item()) : 0;
    if (actual[i].dtype() != wanted.dtype()) return {"tensor " + std::to_string(i) + " has another dtype"};
    if (const CheckResult result = close(actual[i], wanted, {.absolute = share * scale}); !result)
      return {"tensor " + std::to_string(i) + ": " + result.failure};
  }
  return {};
}

// A function of a list of tensors, compiled for the GPU, against the CPU. The later calls replay a graph.
template <class Function>
CheckResult compiled_agrees(const Function& function, const Tensors& inputs, double share) {
  const Tensors expected = function(inputs);
  const Tensors there = on_gpu(inputs);
  const auto compiled = compile(function);
  for (int call = 0; call < 2; ++call) {
    const Tensors results = compiled(there);
    if (device_of(results) != Device::cuda) return {"the results are not on the GPU"};
    if (CheckResult result = all_close(results, expected, share); !result) return result;
  }
  return {};
}

}  // namespace orrery::testing
