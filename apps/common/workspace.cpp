#include "common/workspace.hpp"

#include <vector>

#include <fmt/format.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/ranks.hpp>

#include "common/command.hpp"
#include "common/interrupt.hpp"
#include "common/progress.hpp"

namespace orrery::app {
namespace fs = std::filesystem;
namespace {

constexpr const char* settings_file = "orrery-settings.json";

Json with_version(const Json& settings) { return settings.with({{"version", version()}}); }

// Leaves out the settings and empty folders.
std::vector<fs::path> saved_work(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored))
    if (file.filename() != settings_file && !(fs::is_directory(file, ignored) && fs::is_empty(file, ignored)))
      files.push_back(file);
  return files;
}

// The settings go last: without them the rest would look like somebody else's files.
void clear(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored))
    if (file.filename() != settings_file) fs::remove_all(file, ignored);
  fs::remove(folder / settings_file, ignored);
}

}  // namespace

Workspace::Workspace(const OutputLock& lock, const Json& settings, bool force)
    : folder_(lock.folder()), is_ours_(ranks::is_first()) {
  if (!ranks::agree(settings.dump()))
    throw InputError("the ranks have different options, or see different files; they need one file system");
  if (!is_ours_) return;
  if (!lock.is_for_stream()) defer_interrupts();
  try {
    claim(with_version(settings), force);
  } catch (...) {
    stop_deferring_interrupts();
    throw;
  }
}

void Workspace::claim(const Json& settings, bool force) {
  const fs::path path = folder_ / settings_file;
  io::remove_unfinished(path);
  if (fs::exists(path)) {
    const Json earlier = Json::read(path);
    if (earlier == settings)
      return note(fmt::format("Continuing the unfinished run in {}", folder_.string()));
    if (!force) require_same_settings(earlier, settings, folder_.string() + " holds an unfinished run");
    for (const fs::path& file : saved_work(folder_)) fs::remove_all(file);
  } else if (!saved_work(folder_).empty()) {
    throw InputError(
        fmt::format("{} is needed for saving progress, but holds other files; move it, or give another --out",
                    folder_.string()));
  }
  io::write_file(path, settings.dump(2) + "\n");
}

Workspace::~Workspace() {
  if (!is_ours_) return;
  if (saved_work(folder_).empty()) clear(folder_);
  stop_deferring_interrupts();
}

void Workspace::finish() const {
  if (is_ours_) clear(folder_);
}

void drop_spent_progress(const OutputLock& lock, const Json& settings, const fs::path& output) {
  const fs::path path = lock.folder() / settings_file;
  // Settings newer than the output are of a run with --force, which has yet to replace it.
  if (ranks::is_first() && fs::exists(path) && fs::exists(output) &&
      fs::last_write_time(path) <= fs::last_write_time(output) && Json::read(path) == with_version(settings))
    clear(lock.folder());
}

void require_same_settings(const Json& earlier, const Json& now, const std::string& holder) {
  const auto show = [](const Json& settings, const std::string& name) {
    return settings.has(name) ? settings[name].dump() : "not set";
  };
  std::vector<std::string> differences;
  for (const auto& [name, value] : earlier.with(now).members())
    if (show(earlier, name) != show(now, name))
      differences.push_back(
          fmt::format("{} was {} and is now {}", name, show(earlier, name), show(now, name)));
  if (!differences.empty())
    throw InputError(
        fmt::format("{} with different settings: {}. Give another --out, or --force to replace it", holder,
                    fmt::join(differences, "; ")));
}

std::string fingerprint_bytes(std::span<const std::byte> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
}

}  // namespace orrery::app
