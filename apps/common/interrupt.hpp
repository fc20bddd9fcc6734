#pragma once

#include <exception>

namespace orrery::app {

// Between these two, Ctrl-C and SIGTERM only ask the command to stop, and its next `Progress::update` throws
// `Interrupted`. If that takes five seconds, or at a second signal, the program ends at once.
void defer_interrupts();
void stop_deferring_interrupts();

// It is no Error, so that nothing takes it for a fault of the work and carries on.
struct Interrupted : std::exception {
  const char* what() const noexcept override;
};

void throw_if_interrupted();

// Ends the program by the signal that it was sent, if any, which is how a shell knows to stop its script too.
void end_if_interrupted();

}  // namespace orrery::app
