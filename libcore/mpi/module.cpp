#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include <mpi.h>

#include "transport.hpp"

namespace orrery::ranks {
namespace {

// MPI counts in ints.
template <class Item, class Call>
void in_pieces(std::span<Item> items, Call call) {
  constexpr std::size_t most = 1 << 27;
  for (std::size_t first = 0; first < items.size(); first += most)
    call(items.data() + first, static_cast<int>(std::min(most, items.size() - first)));
}

Launch place_in(MPI_Comm group) {
  Launch place;
  MPI_Comm_rank(group, &place.rank);
  MPI_Comm_size(group, &place.count);
  return place;
}

class Mpi final : public Transport {
 public:
  Mpi() {
    MPI_Initialized(&was_running_);
    int granted = 0;
    if (was_running_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
    // A copy keeps our messages apart from those of a program that uses MPI itself.
    MPI_Comm_dup(MPI_COMM_WORLD, &all_);
    world = place_in(all_);
    MPI_Comm neighbours = MPI_COMM_NULL;
    MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
    machine = place_in(neighbours);
    MPI_Comm_free(&neighbours);
  }

  void sum(std::span<const float> values, std::span<float> totals) override {
    add_up(values, totals, MPI_FLOAT);
  }
  void sum(std::span<const double> values, std::span<double> totals) override {
    add_up(values, totals, MPI_DOUBLE);
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](std::byte* first, int count) { MPI_Bcast(first, count, MPI_BYTE, 0, all_); });
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows MPI_Wait, but not MPI_Test.
  void maximum(std::span<std::int64_t> values) override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX, all_,
                   &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  void send(int receiver, std::string_view bytes) override {
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, receiver, 0, all_);
  }

  std::optional<Message> try_receive() override {
    int has_come = 0;
    MPI_Status status;
    // Open MPI looks for new messages only after a probe has failed.
    for (int tries = 0; tries < 2 && has_come == 0; ++tries)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, all_, &has_come, &status);
    if (has_come == 0) return std::nullopt;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Message message{status.MPI_SOURCE, std::string(size, '\0')};
    MPI_Recv(message.bytes.data(), size, MPI_BYTE, message.sender, 0, all_, MPI_STATUS_IGNORE);
    return message;
  }

  void finish() override {
    if (was_running_ != 0) return;
    // Meets the `agree` of any rank that still expects this one, and so turns its wait into an error.
    std::array<std::int64_t, 2> never_agreed{INT64_MAX, INT64_MAX};
    maximum(never_agreed);
    MPI_Finalize();
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  template <class Real>
  void add_up(std::span<const Real> values, std::span<Real> totals, MPI_Datatype type) {
    in_pieces(values, [&](const Real* first, int count) {
      MPI_Allreduce(first, &totals[first - values.data()], count, type, MPI_SUM, all_);
    });
  }

  int was_running_ = 0;
  MPI_Comm all_ = MPI_COMM_NULL;
};

}  // namespace
}  // namespace orrery::ranks

orrery::ranks::Transport* orrery_mpi_transport_1() {
  // Never destroyed, since it is finished at exit.
  static auto* const mpi = new orrery::ranks::Mpi;
  return mpi;
}
