#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <dlfcn.h>
#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/ranks.hpp>

#include "mpi/transport.hpp"

namespace orrery::ranks {
namespace {

std::atomic<int> reasons_to_be_alone = 0;
Transport* started = nullptr;

std::optional<int> from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? std::nullopt : std::optional(std::atoi(text));
}

Launch read_launch() {
  if (from_environment("ORRERY_MPI") == 0) return {};
  // Open MPI's mpirun; MPICH's, Intel's and `srun --mpi=pmi2`; and `srun --mpi=pmix`.
  using Names = std::array<const char*, 3>;
  for (const auto& [rank_name, count_name, local_name] :
       {Names{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
        Names{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
        Names{"PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"}}) {
    const auto rank = from_environment(rank_name);
    const auto count = from_environment(count_name);
    const int local = from_environment(local_name).value_or(from_environment("SLURM_LOCALID").value_or(0));
    if (rank && count) return {*rank, *count, local};
  }
  return {};
}

Transport* start() {
  // Open MPI's own plug-ins need its symbols to be global.
  void* const module = ::dlopen("liborrery-mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* const entry = module == nullptr ? nullptr : ::dlsym(module, "orrery_mpi_transport_1");
  if (entry == nullptr)
    throw InputError(
        fmt::format("{} ranks were launched, but the MPI module did not load ({}); build Orrery with "
                    "-Dmpi=enabled, or start one process",
                    launch().count, ::dlerror()));
  started = reinterpret_cast<decltype(&orrery_mpi_transport_1)>(entry)();
  // Each process would take itself for the whole job, and write the same files.
  if (started->world.count != launch().count)
    end_job(fmt::format(
        "{} ranks were launched, but MPI sees {}; use the launcher of the MPI that Orrery was built with",
        launch().count, started->world.count));
  ::on_exit([](int status, void*) { status == 0 ? started->finish() : end_job("", status); }, nullptr);
  return started;
}

// Null for a process by itself.
Transport* transport() {
  if (launch().count <= 1 || reasons_to_be_alone > 0) return nullptr;
  static Transport* const mpi = start();
  return mpi;
}

template <class Real>
void add_up(std::span<const Real> values, std::span<Real> totals) {
  if (values.size() != totals.size())
    throw Error(fmt::format("ranks::sum: {} values cannot give {} totals", values.size(), totals.size()));
  if (count() > 1) return transport()->sum(values, totals);
  std::ranges::copy(values, totals.begin());
}

}  // namespace

const Launch& launch() {
  static const Launch known = read_launch();
  return known;
}

int count() { return transport() != nullptr ? transport()->world.count : 1; }
int rank() { return transport() != nullptr ? transport()->world.rank : 0; }
int local_count() { return transport() != nullptr ? transport()->machine.count : 1; }

Alone::Alone() { ++reasons_to_be_alone; }
Alone::~Alone() { --reasons_to_be_alone; }

void sum(std::span<const float> values, std::span<float> totals) { add_up(values, totals); }
void sum(std::span<const double> values, std::span<double> totals) { add_up(values, totals); }

void broadcast(std::string& bytes) {
  if (count() == 1) return;
  auto size = static_cast<std::int64_t>(bytes.size());
  transport()->broadcast(std::as_writable_bytes(std::span(&size, 1)));
  bytes.resize(size);
  transport()->broadcast(std::as_writable_bytes(std::span(bytes)));
}

bool agree(std::string_view text) {
  if (count() == 1) return true;
  const auto hash = static_cast<std::int64_t>(std::hash<std::string_view>{}(text) >> 1);
  std::array extremes{hash, -hash};
  transport()->maximum(extremes);
  return extremes[0] == -extremes[1];
}

// Whatever `Alone` says, since another thread may be at work on an item of its own.
void send(int receiver, std::string_view bytes) {
  if (started == nullptr) throw Error("ranks::send: there is no other rank");
  if (!std::in_range<int>(bytes.size())) throw Error("ranks::send: a message is limited to 2 GiB");
  started->send(receiver, bytes);
}

std::optional<Message> try_receive() { return started != nullptr ? started->try_receive() : std::nullopt; }

void end_job(std::string_view cause, int status) {
  if (!cause.empty()) fmt::print(stderr, "orrery: rank {}: {}\n", launch().rank, cause);
  std::fflush(nullptr);
  if (started != nullptr) started->abort(status);
  std::_Exit(status);
}

}  // namespace orrery::ranks
