#pragma once

#include <orrery/core/ranks.hpp>

namespace orrery::ranks {

// All that Orrery asks of MPI. It is a module of its own, since linking MPI would slow every start. MPI's
// default error handler ends the job if a call fails.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void sum(std::span<const float> values, std::span<float> totals) = 0;
  virtual void sum(std::span<const double> values, std::span<double> totals) = 0;
  virtual void broadcast(std::span<std::byte> bytes) = 0;
  // Sleeps while it waits.
  virtual void maximum(std::span<std::int64_t> values) = 0;
  virtual void send(int receiver, std::string_view bytes) = 0;
  virtual std::optional<Message> try_receive() = 0;
  virtual void finish() = 0;
  virtual void abort(int status) = 0;

  Launch world;
  Launch machine;
};

}  // namespace orrery::ranks

// The number changes with the layout of Transport.
extern "C" [[gnu::visibility("default")]] orrery::ranks::Transport* orrery_mpi_transport_1();
