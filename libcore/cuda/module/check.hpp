#pragma once

#include <cstdio>
#include <string>

#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>

#include <orrery/core/error.hpp>

namespace orrery::cuda {

inline void check(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  if (cuGetErrorString(status, &text) != CUDA_SUCCESS) text = "unknown error";
  throw Error(std::string(call) + " failed with CUDA error " + std::to_string(status) + ": " + text);
}

inline void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw Error(std::string(call) + " failed: " + cublasGetStatusString(status));
}

inline void check(nvrtcResult status, const char* call) {
  if (status != NVRTC_SUCCESS) throw Error(std::string(call) + " failed: " + nvrtcGetErrorString(status));
}

// For clean-up, which cannot throw. The driver's own shutdown at exit is no fault.
inline void report(CUresult status, const char* call) noexcept {
  if (status != CUDA_SUCCESS && status != CUDA_ERROR_DEINITIALIZED)
    std::fprintf(stderr, "orrery: %s failed with CUDA error %d\n", call, static_cast<int>(status));
}

}  // namespace orrery::cuda

#define ORRERY_CALL(function, ...) ::orrery::cuda::check(function(__VA_ARGS__), #function)
#define ORRERY_CLEAN_UP(function, ...) ::orrery::cuda::report(function(__VA_ARGS__), #function)
