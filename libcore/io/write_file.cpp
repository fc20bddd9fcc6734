#include <cerrno>
#include <cstring>
#include <optional>
#include <random>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>

namespace orrery::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_size = 1 << 18;

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), cause));
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

struct Destination {
  fs::path target;  // With links followed; it need not exist.
  fs::file_status status;
  std::optional<int> open_descriptor;  // 1 for /dev/stdout, which may be redirected to an ordinary file.

  bool is_stream() const { return open_descriptor || fs::is_other(status); }
};

Destination find_destination(const fs::path& path) {
  if (path.empty()) throw InputError("cannot write a file with an empty name");
  std::error_code error;
  Destination destination{.target = path, .status = fs::status(path, error)};
  if (!fs::status_known(destination.status)) refuse(path, error.message());
  if (fs::is_directory(destination.status) || !path.has_filename()) refuse(path, "it names a folder");
  for (fs::path& target = destination.target; fs::is_symlink(target, error);) {
    if (fs::equivalent(folder_of(target), "/dev/fd", error)) {
      destination.open_descriptor = std::stoi(target.filename());
      return destination;
    }
    target = folder_of(target) / fs::read_symlink(target);
  }
  // Renaming would succeed over a read-only file, which its owner meant to protect.
  if (fs::exists(destination.status) && ::access(path.c_str(), W_OK) != 0) refuse(path, std::strerror(errno));
  if (const fs::path folder = folder_of(destination.target); !fs::is_directory(folder, error)) {
    refuse(path, fmt::format("the folder {} does not exist", folder.string()));
  }
  return destination;
}

// A hash, since the name itself may be as long as the file system allows.
std::string temporary_prefix(const fs::path& target) {
  return fmt::format(".orrery-{:016x}-", fs::hash_value(target.filename()));
}

// Makes a rename survive a power cut. Some file systems cannot, and the file is whole either way.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  const Destination destination = find_destination(path_);
  target_ = destination.target;
  if (destination.open_descriptor) {
    descriptor_ = ::fcntl(*destination.open_descriptor, F_DUPFD_CLOEXEC, 0);
  } else if (destination.is_stream()) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    std::random_device random;
    temporary_ =
        folder_of(target_) / fmt::format("{}{:08x}{:08x}.tmp", temporary_prefix(target_), random(), random());
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) refuse(path_, std::strerror(errno));
  if (!temporary_.empty() && fs::exists(destination.status)) {
    std::error_code unsupported;  // FAT, for one, has no permissions to keep.
    fs::permissions(temporary_, destination.status.permissions() & fs::perms::all, unsupported);
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (descriptor_ < 0) throw Error(fmt::format("cannot write {}: it is already closed", path_.string()));
  if (buffer_.size() + bytes.size() <= buffer_size) {
    buffer_ += bytes;
    return;
  }
  write_through(buffer_);
  buffer_.clear();
  write_through(bytes);
}

void OutputFile::commit() {
  write_through(buffer_);
  if (!temporary_.empty() && ::fsync(descriptor_) != 0) fail();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (temporary_.empty()) return;
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
  sync_folder(folder_of(target_));
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes.remove_prefix(count);
  }
}

// Closes the file, so that a caller who carries on cannot commit it with a part missing.
void OutputFile::fail() {
  const std::string cause = std::strerror(errno);
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  throw Error(fmt::format("cannot write {}: {}", path_.string(), cause));
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

void require_writable(const fs::path& path) {
  // Opening and closing a named pipe would end its reader.
  if (find_destination(path).is_stream()) return;
  const OutputFile never_committed(path);
}

void remove_unfinished(const fs::path& path) {
  const fs::path target = find_destination(path).target;
  const std::string prefix = temporary_prefix(target);
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder_of(target), ignored))
    if (file.filename().string().starts_with(prefix)) fs::remove(file, ignored);
}

}  // namespace orrery::io
