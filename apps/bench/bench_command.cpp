#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include <orrery/core/cuda.hpp>
#include <orrery/core/threads.hpp>

#include "bench/commands.hpp"
#include "bench/ops.hpp"
#include "bench/peak.hpp"
#include "bench/workloads.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app::bench {
namespace {

// Of resident memory. getrusage would count the parent's too.
std::int64_t peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

class Bench : public SpanningCommand {
 public:
  void declare(Options& options) override {
    std::vector<std::string> names{"ops", "peak"};
    std::ranges::copy(programs(), std::back_inserter(workloads_));
    for (const Workload& workload : workloads_) names.push_back(workload.name);
    options.choice("workload", name_, names, "What to time");
    options.require("workload");
    options.choice("--task", task_, {"train", "step", "infer"},
                   "A training step within fit, the same step alone, or the workload's inference");
    options.number("--seconds", seconds_, {0, 3600},
                   "How long to keep sampling (default 3, or 0.1 for each op)");
    options.flag("--once", once_,
                 "Time the start instead: making the model, compiling, and one training step");
    options.text("--only", only_, "For ops: a name, or a pattern such as 'log*'");
    options.count("--fuse-products", largest_fused_product_, {0, 1e15},
                  "On a GPU, the most multiplications in a product that is fused rather than sent to cuBLAS");
  }

  Outcome run(const Context& context) override {
    if (name_ == "peak") {
      const double peak = peak_operations();
      return {Json{{"operations_per_second", peak}},
              fmt::format("One core: {:.1f} GFLOP/s in float32\n", peak / 1e9)};
    }
    const Device device = context.device_for({});
    cuda::set_settings({cuda::settings().tf32, largest_fused_product_});
    if (name_ == "ops") return time_ops(only_, Key(context.seed), seconds_.value_or(0.1), device);
    const Workload& workload = *std::ranges::find(workloads_, name_, &Workload::name);
    if (task_ == "infer" && !workload.infer) throw InputError(fmt::format("{} has no --task infer", name_));
    using enum Sampler::Part;
    Sampler sampler(seconds_.value_or(3), device, once_ ? start : task_ == "step" ? bare_steps : epochs);
    (task_ == "infer" ? workload.infer : workload.train)(Key(context.seed), sampler);
    const std::int64_t samples = std::ssize(sampler.microseconds());
    const double fastest = std::ranges::min(sampler.microseconds());
    return {Json{{"microseconds", sampler.median()},
                 {"fastest", fastest},
                 {"samples", samples},
                 {"peak_bytes", peak_bytes()},
                 {"threads", threads()},
                 {"device", std::string(name_of(context.used))}},
            fmt::format("{} {}: {:.1f} us, the median of {} samples (fastest {:.1f} us; {} threads, {})\n",
                        name_, task_, sampler.median(), samples, fastest, threads(), name_of(context.used))};
  }

 private:
  std::vector<Workload> workloads_ = workloads();
  std::string name_;
  std::string task_ = "train";
  std::optional<double> seconds_;
  bool once_ = false;
  std::string only_ = "*";
  std::int64_t largest_fused_product_ = cuda::Settings{}.largest_fused_product;
};

}  // namespace

CommandEntry bench_command() {
  return {"bench", "Time a reference workload", "orrery bench mlp48 --task train --json",
          make_command<Bench>};
}

}  // namespace orrery::app::bench
