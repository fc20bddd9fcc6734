#include "bench/ops.hpp"

#include <fmt/core.h>

#include <orrery/core/ops.hpp>
#include <orrery/core/tree.hpp>

#include "bench/sampler.hpp"
#include "selftest/catalogue.hpp"

namespace orrery::app::bench {
namespace {

double time_small(const selftest::CatalogueEntry& entry, const Tensors& x, double seconds, Device device) {
  constexpr Index calls = 200;
  Sampler sampler(seconds / 10, device);
  sampler.repeat(calls, [&] {
    for (Index i = 0; i < calls; ++i) entry.function(x);
  });
  return sampler.median();
}

double time_large(const selftest::CatalogueEntry& entry, const Tensors& x, double seconds, Device device) {
  const Tensor weights = to(selftest::weights_like(entry.function(x)), device);
  Sampler sampler(seconds, device);
  sampler.repeat(1, [&] { entry.value_and_gradient(x, weights); });
  return sampler.median();
}

}  // namespace

Outcome time_ops(const std::string& pattern, const Key& key, double seconds, Device device) {
  Outcome outcome{
      {}, fmt::format("{:24}{:9}{:>12}{:>24}\n", "op", "dtype", "4 x 4, us", "1e6 with gradient, us")};
  for (const selftest::CatalogueEntry& entry : selftest::matching(pattern)) {
    Json times;
    for (const Dtype dtype : {float32, float64}) {
      const double small = time_small(entry, to(entry.inputs(key, 4, dtype), device), seconds, device);
      const double large = time_large(entry, to(entry.inputs(key, 1000, dtype), device), seconds, device);
      times = times.with({{std::string(name_of(dtype)), Json{{"small", small}, {"large", large}}}});
      outcome.text += fmt::format("{:24}{:9}{:12.3f}{:24.1f}\n", entry.name, name_of(dtype), small, large);
    }
    outcome.json = outcome.json.with({{entry.name, times}});
  }
  return outcome;
}

}  // namespace orrery::app::bench
