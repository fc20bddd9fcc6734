#include "common/progress.hpp"

#include <cmath>
#include <cstdio>

#include <fmt/core.h>
#include <unistd.h>

#include <orrery/core/ranks.hpp>

#include "common/interrupt.hpp"

namespace orrery::app {

std::string format_duration(double seconds) {
  const long whole = std::lround(seconds);
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

void note(std::string_view message) {
  if (ranks::launch().rank == 0) fmt::print(stderr, "{}\n", message);
}

Progress::Progress(std::string label, std::int64_t total)
    : label_(std::move(label)),
      total_(total),
      on_terminal_(ranks::launch().rank == 0 && ::isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (on_terminal_ && has_shown_) std::fputc('\n', stderr);
}

void Progress::update(std::int64_t done, std::string_view detail) {
  throw_if_interrupted();
  if (!first_done_) first_done_ = done;
  if (has_finished_) return;
  has_finished_ = done >= total_;
  const double seconds = since_start_.seconds();
  const double pause = on_terminal_ ? 0.2 : std::max(5.0, seconds / 10);
  if (has_finished_ ? !has_shown_ && seconds < 1 : since_shown_.seconds() < pause || done == *first_done_)
    return;
  has_shown_ = true;
  since_shown_ = {};

  const double share = has_finished_ ? 1 : static_cast<double>(done) / static_cast<double>(total_);
  std::string status = has_finished_ ? "done in " + format_duration(seconds)
                                     : format_duration(seconds * static_cast<double>(total_ - done) /
                                                       static_cast<double>(done - *first_done_)) +
                                           " left";
  if (!detail.empty()) status += fmt::format(", {}", detail);
  if (!on_terminal_) return note(fmt::format("{}: {:.0f}%, {}", label_, std::floor(100 * share), status));

  // Line wrap is off while drawing, or a narrow terminal would get a new line from every update.
  constexpr int width = 16;
  fmt::print(stderr, "\r\033[?7l{} [{:<{}}] {:3.0f}% {}\033[K\033[?7h", label_,
             std::string(static_cast<std::size_t>(width * share), '#'), width, std::floor(100 * share),
             status);
}

}  // namespace orrery::app
