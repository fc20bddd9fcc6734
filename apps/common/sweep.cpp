#include "common/sweep.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include <fmt/core.h>

#include <orrery/core/io/file.hpp>

#include "common/progress.hpp"

namespace orrery::app {

std::vector<double> run_sweep(const Sweep& sweep, const Workspace* workspace) {
  constexpr double chunk_seconds = 2;
  // Cheap items may be followed by dear ones, so the size of a chunk is limited too.
  constexpr double most_growth = 8;
  const std::int64_t largest_chunk = 256 * sweep.smallest_chunk;

  std::vector<double> values;
  const auto append = [&](const std::vector<double>& chunk) {
    values.insert(values.end(), chunk.begin(), chunk.end());
  };
  const auto next_file = [&] {
    return *workspace / fmt::format("{}-{}.float64", fingerprint(sweep.label), values.size());
  };
  while (workspace != nullptr && std::ssize(values) < sweep.items && std::filesystem::exists(next_file())) {
    const std::string bytes = io::read_file(next_file());
    std::vector<double> chunk(bytes.size() / sizeof(double));
    if (chunk.empty() || std::ssize(chunk) > sweep.items - std::ssize(values)) break;
    std::memcpy(chunk.data(), bytes.data(), chunk.size() * sizeof(double));
    append(chunk);
  }

  Progress progress(sweep.label, sweep.items);
  progress.update(std::ssize(values));
  for (std::int64_t size = sweep.smallest_chunk; std::ssize(values) < sweep.items;) {
    const Stopwatch stopwatch;
    const auto chunk = sweep.compute(std::ssize(values), std::min(size, sweep.items - std::ssize(values)));
    const double growth = std::min(most_growth, chunk_seconds / stopwatch.seconds());
    size = std::clamp(static_cast<std::int64_t>(growth * static_cast<double>(size)), sweep.smallest_chunk,
                      largest_chunk);
    size -= size % sweep.smallest_chunk;

    if (workspace != nullptr)
      io::write_file(next_file(),
                     {reinterpret_cast<const char*>(chunk.data()), chunk.size() * sizeof(double)});
    append(chunk);
    progress.update(std::ssize(values));
  }
  return values;
}

}  // namespace orrery::app
