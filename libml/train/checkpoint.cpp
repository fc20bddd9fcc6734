#include "train/checkpoint.hpp"

#include <bit>
#include <cmath>

#include <fmt/core.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/ops.hpp>

#include "train/data_parallel.hpp"

namespace orrery {
namespace {

// A file system may be slow to show the other ranks what the first has written.
ModelFile from_first_rank(const std::string& path) {
  std::string bytes = ranks::is_first() ? io::read_file(path, 256 * io::gibibyte) : "";
  ranks::broadcast(bytes);
  return ModelFile::parse(bytes, path, "checkpoint");
}

}  // namespace

// FNV-1a over whole elements, with a shift so that their high bits count too. It tells data sets apart; it is
// no defence against one made to match.
std::string fingerprint(const Dataset& data) {
  constexpr Index rows_at_once = 1 << 14;
  std::uint64_t hash = 0xCBF29CE484222325;
  for_each_tensor(data, [&](const Tensor& column) {
    for (Index start = 0; start < data.rows(); start += rows_at_once) {
      for (const double value : slice(column, 0, start, start + rows_at_once).to_vector()) {
        hash = (hash ^ hash >> 32 ^ std::bit_cast<std::uint64_t>(value)) * 0x100000001B3;
      }
    }
  });
  return fmt::format("{} rows, hash {:016x}", data.rows(), hash);
}

Checkpoint::Checkpoint(std::string path, double seconds_apart, double first_loss, Settings settings)
    : path_(std::move(path)),
      seconds_apart_(seconds_apart),
      first_loss_(first_loss),
      settings_(std::move(settings)) {
  if (ranks::is_first()) io::require_writable(path_);
}

std::optional<ModelFile> Checkpoint::load() const {
  const bool exists = ranks::is_first() && std::filesystem::exists(path_);
  if (sum_over_ranks(exists ? 1 : 0) == 0) return std::nullopt;
  ModelFile file = ranks::count() == 1 ? ModelFile::load(path_, "checkpoint") : from_first_rank(path_);
  const auto refuse = [&](std::string_view what, const auto& saved, const auto& asked) {
    file.refuse(fmt::format(
        "this checkpoint is from another run: its {} is {}, not {}; remove it or choose another file", what,
        saved, asked));
  };
  for (const auto& [name, value] : settings_) {
    if (file.text(name) != value) refuse(name, file.text(name), value);
  }
  // Another processor rounds differently.
  const double first_loss = file.number("first_loss");
  if (std::abs(first_loss - first_loss_) > 1e-5 * std::abs(first_loss)) {
    refuse("loss before training", first_loss, first_loss_);
  }
  return file;
}

ModelFile Checkpoint::start() const {
  ModelFile file("checkpoint");
  for (const auto& [name, value] : settings_) file.set(name, value);
  file.set("first_loss", fmt::format("{}", first_loss_));
  return file;
}

void Checkpoint::save(const ModelFile& file) {
  if (ranks::is_first()) file.save(path_);
  last_save_ = Clock::now();
}

bool Checkpoint::is_due() const {
  return std::chrono::duration<double>(Clock::now() - last_save_).count() >= seconds_apart_;
}

}  // namespace orrery
