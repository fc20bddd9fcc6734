#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Processes that mpirun or srun started together. Without a launcher there is one rank, MPI is never loaded,
// and every call here returns at once. docs/clusters.md has the whole story.
//
// Only one thread at a time may communicate.
namespace orrery::ranks {

// What the launcher's environment says. With ORRERY_MPI=0 it is always one process.
struct Launch {
  int rank = 0;
  int count = 1;
  int local_rank = 0;  // Among the ranks on this machine.
};
const Launch& launch();

// The first of these that a process calls starts MPI, and waits for the other ranks to do so.
int count();
int rank();
inline bool is_first() { return rank() == 0; }
// The ranks on this machine.
int local_count();

// While one exists, this process is the only rank that it knows of, and `fit` trains by itself.
class Alone {
 public:
  Alone();
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;
  ~Alone();
};

// Every rank must make the same calls of these, in the same order.

// Writes each value's sum over the ranks to `totals`, which is as long and does not overlap them.
void sum(std::span<const float> values, std::span<float> totals);
void sum(std::span<const double> values, std::span<double> totals);
// Gives every rank the first one's bytes.
void broadcast(std::string& bytes);
// Waits for the others without using the processor, and says whether they all gave this text.
bool agree(std::string_view text);

struct Message {
  int sender = 0;
  std::string bytes;  // Under 2 GiB.
};
void send(int receiver, std::string_view bytes);
// The next message from any rank, if one has come.
std::optional<Message> try_receive();

// Prints the cause, if there is one, and ends every rank, since the others would wait for this one for ever.
[[noreturn]] void end_job(std::string_view cause, int status = 1);

}  // namespace orrery::ranks
