#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace orrery::app {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// "42 s", "7 min 30 s", "3 h 05 min".
std::string format_duration(double seconds);

// A line on standard error.
void note(std::string_view message);

// Shows one task on standard error: as a bar with the time left on a terminal, and as occasional lines
// elsewhere. A task that is over in a moment shows nothing.
class Progress {
 public:
  Progress(std::string label, std::int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // The pace is measured from the first call, so a continued task may start part-way.
  void update(std::int64_t done, std::string_view detail = "");

 private:
  std::string label_;
  std::int64_t total_;
  std::optional<std::int64_t> first_done_;
  bool on_terminal_;
  bool has_shown_ = false;
  bool has_finished_ = false;
  Stopwatch since_start_;
  Stopwatch since_shown_;
};

}  // namespace orrery::app
