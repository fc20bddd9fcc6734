#include "gw/checkpoints.hpp"

#include <algorithm>
#include <cmath>

#include <orrery/core/error.hpp>
#include <orrery/core/io/npy.hpp>
#include <orrery/core/span.hpp>

namespace orrery::app::gw {

// One array: the dimensions, the notes, the log densities, and the points.
void Checkpoints::write(const std::string& name, const Saved& saved) const {
  if (workspace_ == nullptr) return;
  std::vector<double> numbers{static_cast<double>(saved.samples.dimensions)};
  for (const std::span<const double> part :
       {std::span<const double>(saved.notes), {saved.samples.log_density}, {saved.samples.points}})
    numbers.insert(numbers.end(), part.begin(), part.end());
  io::save_npy(*workspace_ / (name + ".npy"), tensor(numbers));
}

std::optional<Checkpoints::Saved> Checkpoints::read(const std::string& name) const {
  if (workspace_ == nullptr || !std::filesystem::exists(*workspace_ / (name + ".npy"))) return std::nullopt;
  const std::filesystem::path path = *workspace_ / (name + ".npy");
  const Tensor array = io::load_npy(path);
  const auto numbers = as_span<double>(array);
  Saved saved{};
  const std::size_t header = 1 + saved.notes.size();
  if (numbers.size() <= header || !(numbers[0] >= 1) ||
      (numbers.size() - header) % (std::lround(numbers[0]) + 1) != 0)
    throw InputError(path.string() + " is damaged; delete it");
  std::ranges::copy(numbers.subspan(1, saved.notes.size()), saved.notes.begin());
  const auto dimensions = static_cast<int>(numbers[0]);
  const auto rest = numbers.subspan(header);
  const auto points = rest.begin() + std::ssize(rest) / (dimensions + 1);
  saved.samples = {dimensions, {points, rest.end()}, {rest.begin(), points}};
  return saved;
}

void Checkpoints::save(const std::string& name, const inference::Tempered& run) const {
  write(name,
        {{run.log_evidence, static_cast<double>(run.steps), static_cast<double>(run.moves)}, run.samples});
}

void Checkpoints::save(const std::string& name, const inference::Chains& chains) const {
  write(name, {{static_cast<double>(chains.runs), static_cast<double>(chains.length),
                static_cast<double>(chains.spacing), static_cast<double>(chains.moves)},
               chains.samples});
}

std::optional<inference::Tempered> Checkpoints::find_run(const std::string& name) const {
  const auto saved = read(name);
  if (!saved) return std::nullopt;
  return inference::Tempered{saved->samples, saved->notes[0], static_cast<int>(saved->notes[1]),
                             std::llround(saved->notes[2])};
}

std::optional<inference::Chains> Checkpoints::find_chains(const std::string& name) const {
  const auto saved = read(name);
  if (!saved) return std::nullopt;
  const auto& [runs, length, spacing, moves] = saved->notes;
  return inference::Chains{saved->samples, static_cast<int>(runs), std::llround(length),
                           std::llround(spacing), std::llround(moves)};
}

}  // namespace orrery::app::gw
