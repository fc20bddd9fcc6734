#include <fmt/format.h>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>

#include "common/progress.hpp"
#include "selftest/catalogue.hpp"
#include "selftest/commands.hpp"

namespace orrery::app::selftest {
namespace {

// On inputs large enough for vectors, blocks and threads: float32, eager and compiled, against float64.
CheckResult check_precisions(const CatalogueEntry& entry, const Key& key) {
  constexpr Index side = 260;
  const Tensors single = entry.inputs(key, side, float32);
  const Tensors twice =
      map_tensors(single, [](const Tensor& x) { return is_floating(x.dtype()) ? astype(x, float64) : x; });
  const Tensor weights = weights_like(entry.function(single));
  const auto with_gradient = [&](const Tensors& x) { return entry.value_and_gradient(x, weights); };
  const Tensors expected = with_gradient(twice);
  for (const Tensors& results : {with_gradient(single), compile(with_gradient)(single)}) {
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

CheckResult check(const CatalogueEntry& entry, std::uint64_t seed) {
  const Tensors x = entry.inputs(Key(seed), 3, float64);
  if (is_floating(entry.function(x).dtype())) {
    CheckResult result =
        check_derivatives(entry.function, x, {.broadcast = entry.allows_repeats, .seed = seed});
    if (!result) return result;
  }
  return check_precisions(entry, Key(seed));
}

class Selftest : public Command {
 public:
  void declare(Options& /*options*/) override {}

  Outcome run(const Context& context) override {
    const std::vector<CatalogueEntry> entries = catalogue();
    Progress progress("Checking ops", std::ssize(entries));
    std::vector<std::string> failures;
    for (std::int64_t done = 0; const CatalogueEntry& entry : entries) {
      const CheckResult result = check(entry, context.seed);
      if (!result) failures.push_back(entry.name + ": " + result.failure);
      progress.update(++done, entry.name);
    }
    if (!failures.empty()) {
      throw Error(fmt::format("{} of {} ops failed:\n{}", failures.size(), entries.size(),
                              fmt::join(failures, "\n")));
    }
    return {
        Json{{"ops", std::ssize(entries)}, {"device", std::string(name_of(context.used))}},
        fmt::format("All {} ops passed on the {}: derivatives to third order, and float32 against float64.\n",
                    entries.size(), name_of(context.used))};
  }
};

}  // namespace

CommandEntry selftest_command() {
  return {"selftest", "Check every op and its derivatives", "orrery selftest", make_command<Selftest>};
}

}  // namespace orrery::app::selftest
