#include "common/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <string_view>

#include <unistd.h>

namespace orrery::app {
namespace {

constexpr unsigned grace_seconds = 5;

std::atomic<int> received = 0;

extern "C" void end_at_once(int /*number*/) {
  constexpr std::string_view message =
      "\norrery: interrupted. Run the same command again to continue from the work that was last saved\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
  end_if_interrupted();
}

extern "C" void ask_to_stop(int number) {
  if (received.exchange(number) != 0) return end_at_once(number);
  std::signal(SIGALRM, end_at_once);
  ::alarm(grace_seconds);
}

// A signal that is ignored, as Ctrl-C is in a script's background job, stays so.
void handle_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM})
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
}

}  // namespace

void defer_interrupts() { handle_signals(ask_to_stop); }

void stop_deferring_interrupts() {
  ::alarm(0);
  handle_signals(SIG_DFL);
}

const char* Interrupted::what() const noexcept {
  return "interrupted. The work so far is saved; run the same command again to continue";
}

void throw_if_interrupted() {
  if (received != 0) throw Interrupted();
}

void end_if_interrupted() {
  if (received == 0) return;
  std::signal(received, SIG_DFL);
  std::raise(received);
}

}  // namespace orrery::app
