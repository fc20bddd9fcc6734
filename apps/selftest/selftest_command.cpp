#include <atomic>
#include <future>
#include <mutex>

#include <fmt/format.h>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>

#include "common/progress.hpp"
#include "selftest/catalogue.hpp"
#include "selftest/commands.hpp"

namespace orrery::app::selftest {
namespace {

// On inputs large enough for vectors, blocks and threads: float32 on the device, eager and compiled, against
// float64 on the CPU.
CheckResult check_precisions(const CatalogueEntry& entry, const Key& key, Device device) {
  constexpr Index side = 260;
  const Tensors single = entry.inputs(key, side, float32);
  const Tensors twice =
      map_tensors(single, [](const Tensor& x) { return is_floating(x.dtype()) ? astype(x, float64) : x; });
  const Tensor weights = weights_like(entry.function(single));
  const auto with_gradient = [&](const Tensors& x) { return entry.value_and_gradient(x, weights); };
  const Tensors expected = with_gradient(twice);
  const Tensors there = to(single, device);
  for (const Tensors& results : {with_gradient(there), compile(with_gradient)(there)}) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      // Sums of thousands of float32 terms.
      const double allowed =
          is_floating(expected[i].dtype()) ? 2e-4 * std::max(1.0, max(abs(expected[i])).item()) : 0;
      const CheckResult result = close(results[i], expected[i], {.absolute = allowed});
      if (!result)
        return {
            fmt::format("float32 against float64, {}: {}", i == 0 ? "value" : "gradient", result.failure)};
    }
  }
  return {};
}

CheckResult check(const CatalogueEntry& entry, std::uint64_t seed, Device device) try {
  const Tensors x = entry.inputs(Key(seed), 3, float64);
  if (is_floating(entry.function(x).dtype())) {
    CheckResult result =
        check_derivatives(entry.function, to(x, device), {.broadcast = entry.allows_repeats, .seed = seed});
    if (!result) return result;
  }
  return check_precisions(entry, Key(seed), device);
} catch (const Error& error) {
  return {error.what()};
}

class Selftest : public Command {
 public:
  void declare(Options& options) override {
    options.text("--only", only_, "An op's name, or a pattern such as 'log*'");
  }

  Outcome run(const Context& context) override {
    const Device device = context.device_for({});
    const std::vector<CatalogueEntry> entries = matching(only_);
    Progress progress("Checking ops", std::ssize(entries));
    std::vector<std::string> failures;
    std::mutex mutex;
    std::atomic<std::size_t> next = 0;
    std::int64_t done = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < entries.size(); i = next++) {
        const CheckResult result = check(entries[i], context.seed, device);
        const std::scoped_lock lock(mutex);
        if (!result) failures.push_back(entries[i].name + ": " + result.failure);
        progress.update(++done, entries[i].name);
      }
    };
    // For a GPU, most of the time goes on compiling kernels, which the host's threads can share.
    std::vector<std::future<void>> helpers;
    for (int i = 1; device == Device::cuda && i < threads(); ++i)
      helpers.push_back(std::async(std::launch::async, work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
    if (!failures.empty()) {
      throw Error(fmt::format("{} of {} ops failed:\n{}", failures.size(), entries.size(),
                              fmt::join(failures, "\n")));
    }
    return {
        Json{{"ops", std::ssize(entries)}},
        fmt::format("All {} ops passed on the {}: derivatives to third order, and float32 against float64.\n",
                    entries.size(), device == Device::cuda ? "GPU" : "cpu")};
  }

 private:
  std::string only_ = "*";
};

}  // namespace

CommandEntry selftest_command() {
  return {"selftest", "Check every op and its derivatives", "orrery selftest", make_command<Selftest>};
}

}  // namespace orrery::app::selftest
