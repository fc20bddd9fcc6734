#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <orrery/core/tensor.hpp>

#include "common/json.hpp"
#include "common/options.hpp"

namespace orrery::app {

// The size of a job, to within a factor of two or three. Training takes about 6 operations for each weight
// and row seen, and inference 2.
struct Work {
  double operations = 0;  // Floating-point, in all.
  double steps = 1;       // How many parts must follow one another, such as training steps.
};

// The options that every command has and may need to know. The thread limit is already in force.
struct Context {
  std::uint64_t seed = 0;
  std::string device = "auto";  // As asked for.
  mutable Device used = Device::cpu;
  std::vector<std::filesystem::path> inputs;  // Every file that an option names for reading.

  // The device that was asked for; under "auto", the GPU if there is one and it would finish first. A command
  // that never calls this is reported as having run on the CPU.
  Device device_for(const Work& work) const;
};

// What goes to standard output: `json` under --json, and otherwise `text`.
struct Outcome {
  Json json;
  std::string text;
};

// A command's members are its options. Faults are thrown: InputError exits with 2, and anything else with 1.
class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  virtual Outcome run(const Context& context) = 0;
};

struct CommandEntry {
  std::string name;  // "selftest", or a group and a command: "circumbinary predict".
  std::string summary;
  std::string example;
  std::unique_ptr<Command> (*make)();
};

template <class Type>
std::unique_ptr<Command> make_command() {
  return std::make_unique<Type>();
}

// Runs the command that `arguments` name, and returns the exit status.
int run_program(std::span<const CommandEntry> commands, std::vector<std::string> arguments);

// As --version prints it.
const char* version();

}  // namespace orrery::app
