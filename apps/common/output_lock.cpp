#include "common/output_lock.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/ranks.hpp>

namespace orrery::app {
namespace fs = std::filesystem;
namespace {

std::string name_for_stream() { return fmt::format("orrery-{}.partial", ::getpid()); }

}  // namespace

OutputLock::OutputLock(fs::path folder) : folder_(std::move(folder)) {
  if (!ranks::is_first()) return;
  std::error_code error;
  fs::create_directory(folder_, error);
  if (!error) descriptor_ = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0)
    throw InputError(fmt::format("cannot keep progress in {}: {}", folder_.string(),
                                 error ? error.message() : std::strerror(errno)));
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    ::close(descriptor_);
    throw InputError(
        fmt::format("another orrery is at work on this output, in {}; wait for it, or give another --out",
                    folder_.string()));
  }
}

OutputLock::OutputLock(OutputLock&& other) noexcept
    : folder_(std::move(other.folder_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

OutputLock::~OutputLock() {
  if (descriptor_ < 0) return;
  ::rmdir(folder_.c_str());
  ::close(descriptor_);
}

bool OutputLock::is_for_stream() const { return folder_.filename() == name_for_stream(); }

OutputLock prepare_file(const fs::path& out) {
  if (is_stream(out)) return OutputLock(fs::temp_directory_path() / name_for_stream());
  if (ranks::is_first()) io::require_writable(out);
  const fs::path folder = out.string() + ".partial";
  const bool was_begun = fs::exists(folder);
  OutputLock lock(folder);
  if (was_begun && ranks::is_first()) io::remove_unfinished(out);
  return lock;
}

OutputLock prepare_folder(const fs::path& out) {
  make_folder(out);
  if (::access(out.c_str(), W_OK) != 0)
    throw InputError(fmt::format("cannot write in the folder {}: {}", out.string(), std::strerror(errno)));
  return OutputLock(out / progress_in_folder);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
}

bool is_stream(const fs::path& out) {
  std::error_code ignored;
  return fs::is_other(out, ignored) || out == "/dev/stdout" || out.parent_path() == "/dev/fd";
}

bool is_among(const fs::path& path, const std::vector<fs::path>& files) {
  std::error_code ignored;
  return std::ranges::any_of(files,
                             [&](const fs::path& file) { return fs::equivalent(path, file, ignored); });
}

}  // namespace orrery::app
