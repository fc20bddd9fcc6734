#include "common/command.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>
#include <thread>

#include <fmt/core.h>

#include <orrery/core/cuda.hpp>
#include <orrery/core/error.hpp>
#include <orrery/core/ranks.hpp>
#include <orrery/core/threads.hpp>

#include "common/interrupt.hpp"
#include "common/output_lock.hpp"
#include "common/progress.hpp"
#include "common/spanning_command.hpp"

namespace orrery::app {
namespace {

using Arguments = std::vector<std::string>;

bool has(const Arguments& arguments, std::string_view word) {
  return std::ranges::find(arguments, word) != arguments.end();
}

void print(const std::string& text) {
  if (ranks::launch().rank > 0) return;
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    throw Error("cannot write to standard output");
}

// Removes the next word of a command's name, which may follow the options that every command has.
std::optional<std::string> take_word(Arguments& arguments) {
  const Arguments take_a_value{"--seed", "--threads", "--device", "--config"};
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (argument->starts_with('-') || (argument != arguments.begin() && has(take_a_value, argument[-1])))
      continue;
    std::string word = *argument;
    arguments.erase(argument);
    return word;
  }
  return std::nullopt;
}

// The commands whose names start with `prefix`.
std::string overview(std::span<const CommandEntry> commands, const std::string& prefix) {
  std::string list;
  std::string example;
  for (const CommandEntry& command : commands) {
    if (!command.name.starts_with(prefix)) continue;
    list += fmt::format("  {:<25} {}\n", command.name, command.summary);
    if (example.empty()) example = command.example;
  }
  return fmt::format(
      "Orrery: machine learning for physics\nUsage: orrery COMMAND [OPTIONS]\n\nCommands:\n{}\n"
      "Every command takes --help, --version, --seed N, --threads N, --device auto|cpu|cuda, --config FILE "
      "and --json.\n\n"
      "Example:\n  {}\n",
      list, example);
}

// 0 leaves it at one for each core. Ranks that share a machine share its cores.
int default_threads() {
  if (ranks::local_count() == 1) return 0;
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()) / ranks::local_count());
}

void run_command(const CommandEntry& entry, Arguments arguments, bool& json) {
  const std::unique_ptr<Command> command = entry.make();
  Options options(entry.name, entry.summary, entry.example);
  command->declare(options);

  Context context;
  std::optional<std::int64_t> thread_limit;
  cuda::Settings gpu;
  options.heading("Every command");
  options.seed("--seed", context.seed, "Fixes every random choice");
  options.count("--threads", thread_limit, {1, 65536}, "The most threads to use (default one per core)");
  options.choice("--device", context.device, {"auto", "cpu", "cuda"}, "Where to compute");
  options.flag("--tf32", gpu.tf32, "On a GPU, allow faster float32 products with 10-bit factors");
  options.flag("--json", json, "Print one JSON object and nothing else");
  if (const auto help = options.parse(std::move(arguments))) return print(*help);
  context.inputs = options.inputs();
  if (is_among(options.out(), context.inputs))
    throw InputError(
        fmt::format("{} is both an input and the output; give another --out", options.out().string()));

  std::optional<ranks::Alone> alone;
  if (ranks::launch().count > 1 && dynamic_cast<SpanningCommand*>(command.get()) == nullptr) {
    if (ranks::launch().rank > 0) return;
    note(fmt::format(
        "`{}` cannot use several ranks, so only the first runs it. For separate jobs, set ORRERY_MPI=0",
        entry.name));
    alone.emplace();
  }

  if (context.device == "cuda") {
    if (const auto cause = cuda::why_unavailable())
      throw InputError(fmt::format("--device cuda: {}; use --device cpu or auto", *cause));
  }
  cuda::set_settings(gpu);
  set_threads(static_cast<int>(thread_limit.value_or(default_threads())));

  const Outcome outcome = command->run(context);
  if (!ranks::is_first()) return;
  if (ranks::count() > 1) note(fmt::format("Ranks: {}", ranks::count()));
  if (json) return print(outcome.json.with({{"device", std::string(name_of(context.used))}}).dump() + "\n");
  print(outcome.text);
  const std::string device =
      context.used == Device::cuda ? fmt::format("cuda ({})", cuda::description()) : "cpu";
  fmt::print(stderr, "Device: {}, {} thread{}\n", device, threads(), threads() == 1 ? "" : "s");
}

void dispatch(std::span<const CommandEntry> commands, Arguments arguments, bool& json) {
  if (has(arguments, "--version"))
    return print((json ? Json{{"version", version()}}.dump() : fmt::format("orrery {}", version())) + "\n");

  std::string prefix;
  while (const auto word = take_word(arguments)) {
    const auto named = std::ranges::find(commands, prefix + *word, &CommandEntry::name);
    if (named != commands.end()) return run_command(*named, std::move(arguments), json);
    const std::string group = prefix + *word + " ";
    if (std::ranges::none_of(commands,
                             [&](const CommandEntry& entry) { return entry.name.starts_with(group); }))
      throw InputError(
          fmt::format("there is no command \"{}{}\"\n\n{}", prefix, *word, overview(commands, prefix)));
    prefix = group;
  }
  if (!has(arguments, "--help") && !has(arguments, "-h"))
    throw InputError("give a command\n\n" + overview(commands, prefix));
  print(overview(commands, prefix));
}

}  // namespace

// Cautious guesses: a GPU takes seconds to start and to compile its kernels, and a step is many launches.
Device Context::device_for(const Work& work) const {
  const double cpu_seconds = work.operations / (3e10 * threads());
  const double gpu_seconds = 5 + 2e-4 * work.steps + work.operations / 3e12;
  const bool takes_gpu =
      device == "auto" ? gpu_seconds < cpu_seconds && !cuda::why_unavailable() : device == "cuda";
  return takes_gpu ? used = Device::cuda : Device::cpu;
}

const char* version() { return ORRERY_VERSION; }

int run_program(std::span<const CommandEntry> commands, Arguments arguments) {
  bool json = has(arguments, "--json");
  const auto fail = [&](const char* message, int status) {
    const bool is_first = ranks::launch().rank == 0;
    // If the first rank has met the same fault, it ends the job meanwhile, and the fault is told once.
    if (!is_first) std::this_thread::sleep_for(std::chrono::seconds(3));
    if (json) std::puts(Json{{"error", message}}.dump().c_str());
    if (!is_first) ranks::end_job(message, status);
    std::fprintf(stderr, "orrery: %s\n", message);
    std::fflush(stdout);
    end_if_interrupted();
    return status;
  };
  try {
    dispatch(commands, std::move(arguments), json);
    end_if_interrupted();
    return 0;
  } catch (const InputError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace orrery::app
