#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/json.hpp"
#include "common/options.hpp"

namespace orrery::app {

// The options that every command has and may need to know. The thread limit is already in force.
struct Context {
  std::uint64_t seed = 0;
  std::string device = "auto";  // "cpu" by the time that a command runs.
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
