#include "common/workspace.hpp"

#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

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

// Leaves out the settings, and what a kill may have left of writing them.
std::vector<fs::path> saved_work(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored))
    if (file.filename().string().find(settings_file) == std::string::npos) files.push_back(file);
  return files;
}

// A run that writes to a stream cannot be continued, so each has a folder of its own.
std::string name_for_stream() { return fmt::format("orrery-{}.partial", ::getpid()); }

}  // namespace

Workspace::Workspace(fs::path folder, const Json& settings, bool force) : folder_(std::move(folder)) {
  if (!ranks::agree(settings.dump()))
    throw InputError("the ranks have different options, or see different files; they need one file system");
  if (!ranks::is_first()) return;  // The folder is the first rank's.

  std::error_code error;
  fs::create_directory(folder_, error);
  if (!error) lock_ = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0)
    throw InputError(fmt::format("cannot keep progress in {}: {}", folder_.string(),
                                 error ? error.message() : std::strerror(errno)));
  try {
    claim(settings.with({{"version", version()}}), force);
  } catch (...) {
    ::close(lock_);
    throw;
  }
  if (folder_.filename() != name_for_stream()) defer_interrupts();
}

void Workspace::claim(const Json& settings, bool force) {
  // The system drops the lock when a process dies, so a stale one cannot be left behind.
  if (::flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(
        fmt::format("another orrery is at work on this output, in {}; wait for it, or give another --out",
                    folder_.string()));

  const fs::path path = folder_ / settings_file;
  if (fs::exists(path)) {
    const Json earlier = Json::parse(io::read_file(path), path.string());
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
  if (lock_ < 0) return;
  std::error_code ignored;
  if (!folder_.empty() && saved_work(folder_).empty()) fs::remove_all(folder_, ignored);
  ::close(lock_);
  stop_deferring_interrupts();
}

void Workspace::finish() {
  if (lock_ < 0) return;
  // The settings go last: without them the rest would look like somebody else's files.
  for (const fs::path& file : saved_work(folder_)) fs::remove_all(file);
  fs::remove_all(std::exchange(folder_, {}));
}

bool is_stream(const fs::path& out) {
  std::error_code ignored;
  return fs::is_other(out, ignored) || out == "/dev/stdout" || out.parent_path() == "/dev/fd";
}

fs::path prepare_file(const fs::path& out, std::span<const fs::path> inputs) {
  if (is_stream(out)) return fs::temp_directory_path() / name_for_stream();
  for (const fs::path& input : inputs)
    if (std::error_code ignored; fs::equivalent(out, input, ignored))
      throw InputError(fmt::format("{} is both an input and the output; give another --out", out.string()));
  if (ranks::is_first()) io::require_writable(out);
  return out.string() + ".partial";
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
