#include "bench/peak.hpp"

#include <algorithm>
#include <array>

#include <xsimd/xsimd.hpp>

#include "common/progress.hpp"

namespace orrery::app::bench {

double peak_operations() {
  using Vector = xsimd::batch<float>;
  // Enough to hide the latency, and few enough for sixteen registers.
  constexpr int chains = 12;
  constexpr int length = 100'000;
  // The compiler must neither know this number nor drop what is stored in it.
  volatile float unknown = 0.5F;
  double best = 0;
  for (int round = 0; round < 300; ++round) {
    const Stopwatch stopwatch;
    const auto factor = Vector(unknown).data;
    std::array<Vector, chains> sums;
    for (int i = 0; i < chains; ++i) sums[i] = Vector(static_cast<float>(i));
    for (int step = 0; step < length; ++step) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum.data * factor + factor;
    }
    for (const Vector& sum : sums) unknown = xsimd::hadd(sum) / (2 * Vector::size);
    best = std::max(best, 2.0 * chains * length * Vector::size / stopwatch.seconds());
  }
  return best;
}

}  // namespace orrery::app::bench
