#pragma once

// What NVRTC has built in, for a host compiler. Like NVRTC, it includes nothing.

#define __CUDACC_RTC__
#define __forceinline__ [[gnu::always_inline]] inline
#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)
#define __shared__ static

// clang-format off
#define UNARY(name) float name##f(float); double name(double);
#define BINARY(name) float name##f(float, float); double name(double, double);
extern "C" {
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(nearbyint) UNARY(sqrt) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log)
UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh)
UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc) UNARY(lgamma)
BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(fmod)
float fmaf(float, float, float);
double fma(double, double, double);
void* memcpy(void*, const void*, unsigned long);

// The stand-in's.
extern struct Coordinate { unsigned x; } threadIdx, blockIdx;
void __syncthreads();
}
// clang-format on

inline float floor(float x) { return floorf(x); }
inline float sqrt(float x) { return sqrtf(x); }
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

inline unsigned long long atomicCAS(unsigned long long* place, unsigned long long expected,
                                    unsigned long long value) {
  return __sync_val_compare_and_swap(place, expected, value);
}

namespace stand_in {

template <class T>
constexpr char kind = sizeof(T) == 8 ? 'n' : '?';
template <class T>
constexpr char kind<T*> = 'p';

// A letter for each parameter: a pointer, or a number of eight bytes.
template <class... Parameters>
const char* signature(void (*)(Parameters...)) {
  static const char letters[] = {kind<Parameters>..., 0};
  return letters;
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), const unsigned long long* words) {
  [&]<int... i>() {
    kernel((Parameters)words[i]...);
  }.template operator()<__integer_pack(sizeof...(Parameters))...>();
}

}  // namespace stand_in

#define EXPORT(name)                                                              \
  extern "C" const char* name##_signature() { return stand_in::signature(name); } \
  extern "C" void name##_call(const unsigned long long* words) { stand_in::call(name, words); }
