#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace orrery::cpu {

// While this lives, results too small to be normal numbers become zero on this thread. Only x86 needs it.
class FlushDenormals {
 public:
#ifdef __SSE2__
  explicit FlushDenormals(bool enable) { _mm_setcsr(enable ? mode_ | _MM_FLUSH_ZERO_ON : mode_); }
  ~FlushDenormals() { _mm_setcsr(mode_); }
#else
  explicit FlushDenormals(bool /*enable*/) {}
#endif
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#ifdef __SSE2__
 private:
  unsigned mode_ = _mm_getcsr();
#endif
};

}  // namespace orrery::cpu
