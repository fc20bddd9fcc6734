#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <sys/types.h>

#include "common/json.hpp"

namespace orrery::testing {

struct Finished {
  int status = 0;  // 128 plus the signal, if one ended it.
  std::string out;
  std::string err;
};

// A fixture: runs the orrery program as a user would, in a new working directory.
class Program {
 public:
  Program();
  ~Program();

  // `arguments` are split at spaces.
  Finished run(const std::string& arguments);
  // Requires success, and returns what --json prints.
  app::Json json(const std::string& arguments);
  // Checks for exit status 2 and for `cause` in the message.
  void check_refused(const std::string& arguments, std::string_view cause);

  // Starts a command, and freezes it once it has saved some work in the folder `workspace`.
  void start_and_freeze(const std::string& arguments, const std::filesystem::path& workspace);
  // Lets it go on with this signal, and waits for its end.
  Finished signal_frozen(int number);
  void kill_frozen();

  int ranks = 1;  // Above 1, mpirun starts the program.

 private:
  std::filesystem::path home_;
  std::filesystem::path folder_;
  pid_t frozen_ = 0;
};

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace orrery::testing
