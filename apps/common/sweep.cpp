#include "common/sweep.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/ranks.hpp>

#include "common/progress.hpp"

namespace orrery::app {
namespace {

namespace fs = std::filesystem;

// Of a chunk, and of the results that wait to be saved together.
constexpr std::int64_t most_bytes = 32 * io::mebibyte;

template <class Item>
std::string to_bytes(std::span<const Item> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

template <class Item>
std::vector<Item> from_bytes(std::string_view bytes) {
  std::vector<Item> items(bytes.size() / sizeof(Item));
  std::ranges::copy_n(bytes.begin(), std::ssize(items) * sizeof(Item), reinterpret_cast<char*>(items.data()));
  return items;
}

// A count of 0 means that the work is over.
struct Chunk {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// What a rank hands in: the results of its last chunk, if any, and the size that it would like next.
struct Request {
  std::int64_t first = 0;
  std::int64_t wanted = 0;
  std::string results;

  std::string pack() const { return to_bytes<std::int64_t>(std::array{first, wanted}) + results; }
  static Request unpack(const std::string& bytes) {
    constexpr std::size_t head = 2 * sizeof(std::int64_t);
    const auto numbers = from_bytes<std::int64_t>(bytes.substr(0, head));
    return {numbers[0], numbers[1], bytes.substr(head)};
  }
};

// The first rank's record of what is handed out and what is done. Results are saved in the order of their
// items, so that the files say nothing of how the work was shared, and any number of ranks can continue.
class Ledger {
 public:
  Ledger(const Sweep& sweep, const Workspace* workspace, int rank_count)
      : sweep_(sweep), workspace_(workspace), rank_count_(rank_count), progress_(sweep.label, sweep.items) {
    while (workspace_ != nullptr && saved_ < sweep_.items && fs::exists(file_at(saved_))) {
      const auto bytes = static_cast<std::int64_t>(fs::file_size(file_at(saved_)));
      if (bytes == 0 || bytes % item_bytes() != 0 || bytes / item_bytes() > sweep_.items - saved_) break;
      saved_ += bytes / item_bytes();
    }
    handed_out_ = done_ = saved_;
    progress_.update(done_);
  }

  Chunk answer(Request request) {
    const std::scoped_lock lock(mutex_);
    if (!request.results.empty()) record(request.first, std::move(request.results));
    const std::int64_t left = sweep_.items - handed_out_;
    // Chunks shrink towards the end, so that the ranks finish together.
    std::int64_t count = std::min(request.wanted, rank_count_ == 1 ? left : left / rank_count_ / 2);
    count = std::min(left, std::max(sweep_.smallest_chunk, count - count % sweep_.smallest_chunk));
    return {std::exchange(handed_out_, handed_out_ + count), count};
  }

  // Once every item is done.
  void replay(const std::function<void(std::int64_t first, const std::string& results)>& consume) const {
    if (workspace_ == nullptr) return consume(0, in_order_);
    for (std::int64_t first = 0; first < sweep_.items;) {
      const std::string results = io::read_file(file_at(first), 1024 * io::gibibyte);
      consume(first, results);
      first += std::ssize(results) / item_bytes();
    }
  }

 private:
  std::int64_t item_bytes() const { return sweep_.width * std::int64_t{sizeof(double)}; }
  std::int64_t end_of_order() const { return saved_ + std::ssize(in_order_) / item_bytes(); }
  fs::path file_at(std::int64_t first) const {
    return *workspace_ / fmt::format("{}-{}.float64", fingerprint(sweep_.label), first);
  }

  void record(std::int64_t first, std::string results) {
    done_ += std::ssize(results) / item_bytes();
    early_.emplace(first, std::move(results));
    while (const auto next = early_.extract(end_of_order())) in_order_ += next.mapped();
    // A thousand ranks hand in more chunks than a disk can take as files.
    const bool is_due = rank_count_ == 1 || saved_ == 0 || done_ == sweep_.items ||
                        since_saved_.seconds() > 1 || std::ssize(in_order_) >= most_bytes;
    if (workspace_ != nullptr && is_due && !in_order_.empty()) {
      io::write_file(file_at(saved_), in_order_);
      saved_ = end_of_order();
      in_order_.clear();
      since_saved_ = {};
    }
    progress_.update(done_);
  }

  const Sweep& sweep_;
  const Workspace* workspace_;
  int rank_count_;
  std::mutex mutex_;
  std::int64_t handed_out_ = 0;
  std::int64_t done_ = 0;
  std::int64_t saved_ = 0;
  std::string in_order_;                       // The results that follow those saved.
  std::map<std::int64_t, std::string> early_;  // Those that wait for a slower chunk, by first item.
  Stopwatch since_saved_;
  Progress progress_;
};

void work(const Sweep& sweep, const std::function<Chunk(Request)>& ask) {
  constexpr double chunk_seconds = 2;
  // Cheap items may be followed by dear ones, so the size of a chunk is limited too.
  constexpr double most_growth = 8;
  const std::int64_t largest_chunk = std::min(256 * sweep.smallest_chunk, most_bytes / 8 / sweep.width);

  const ranks::Alone by_itself;
  for (Chunk chunk = ask({}); chunk.count > 0;) {
    const Stopwatch stopwatch;
    const std::vector<double> values = sweep.compute(chunk.first, chunk.count);
    if (std::ssize(values) != chunk.count * sweep.width)
      throw Error(fmt::format("{}: {} items of width {} gave {} numbers", sweep.label, chunk.count,
                              sweep.width, values.size()));
    const double growth = std::min(most_growth, chunk_seconds / stopwatch.seconds());
    const auto wanted = static_cast<std::int64_t>(growth * static_cast<double>(chunk.count));
    chunk = ask({chunk.first, std::min(wanted, largest_chunk), to_bytes<double>(values)});
  }
}

// MPI's own waiting would take a whole core.
std::optional<ranks::Message> wait_for_message(const std::stop_token& stop = {}) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
    if (auto message = ranks::try_receive()) return message;
  return std::nullopt;
}

void help_first_rank(const Sweep& sweep) {
  work(sweep, [](const Request& request) {
    ranks::send(0, request.pack());
    return from_bytes<Chunk>(wait_for_message().value_or(ranks::Message{}).bytes).at(0);
  });
}

void answer_helpers(const std::stop_token& stop, Ledger& ledger, int helpers) {
  try {
    while (helpers > 0) {
      const auto message = wait_for_message(stop);
      if (!message) return;
      const Chunk chunk = ledger.answer(Request::unpack(message->bytes));
      ranks::send(message->sender, to_bytes<Chunk>({&chunk, 1}));
      if (chunk.count == 0) --helpers;
    }
  } catch (const std::exception& error) {
    ranks::end_job(error.what());
  }
}

// Only the first rank calls `consume`.
void share_out(const Sweep& sweep, const Workspace* workspace,
               const std::function<void(std::int64_t first, const std::string& results)>& consume) {
  if (!ranks::agree(fmt::format("{} {} {}", sweep.label, sweep.items, sweep.width)))
    throw Error(fmt::format("{}: the ranks do not have the same work", sweep.label));
  if (!ranks::is_first()) return help_first_rank(sweep);

  Ledger ledger(sweep, workspace, ranks::count());
  // A second thread answers, so that the first rank can compute like the rest.
  std::jthread answering;
  if (ranks::count() > 1) answering = std::jthread(answer_helpers, std::ref(ledger), ranks::count() - 1);
  work(sweep, [&](Request request) { return ledger.answer(std::move(request)); });
  if (answering.joinable()) answering.join();
  ledger.replay(consume);
}

}  // namespace

std::vector<double> run_sweep(const Sweep& sweep, const Workspace* workspace) {
  std::string all;
  share_out(sweep, workspace, [&](std::int64_t, const std::string& results) { all += results; });
  ranks::broadcast(all);
  return from_bytes<double>(all);
}

void run_sweep(const Sweep& sweep, const Workspace& workspace,
               const std::function<void(std::int64_t first, std::span<const double> values)>& consume) {
  share_out(sweep, &workspace, [&](std::int64_t first, const std::string& results) {
    consume(first, from_bytes<double>(results));
  });
}

}  // namespace orrery::app
