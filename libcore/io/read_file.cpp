#include "io/read_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <orrery/core/error.hpp>

namespace orrery::io {
namespace {

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path)
      : path_(path), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail(std::strerror(errno));
  }
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() { ::close(descriptor_); }

  // Zero for a pipe or device, whose size shows only by reading it.
  std::int64_t known_size() const {
    struct stat status{};
    return ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  }

  std::string read(std::int64_t limit) const {
    require_within(known_size(), limit);
    std::string bytes;
    bytes.reserve(known_size());
    std::array<char, 65536> block;
    while (const ssize_t count = ::read(descriptor_, block.data(), block.size())) {
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) fail(std::strerror(errno));
      require_within(std::ssize(bytes) + count, limit);
      bytes.append(block.data(), count);
    }
    return bytes;
  }

  std::string_view map(std::int64_t size) const {
    const void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (start == MAP_FAILED) fail(std::strerror(errno));
    return {static_cast<const char*>(start), static_cast<std::size_t>(size)};
  }

  void require_within(std::int64_t size, std::int64_t limit) const {
    if (size <= limit) return;
    fail(fmt::format("it is larger than the limit of {:.4g} MiB", static_cast<double>(limit) / mebibyte));
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("cannot read {}: {}", path_.string(), cause));
  }

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace

std::string read_file(const std::filesystem::path& path, std::int64_t limit) {
  return InputFile(path).read(limit);
}

MappedFile::MappedFile(const std::filesystem::path& path, std::int64_t limit) {
  const InputFile file(path);
  if (const std::int64_t size = file.known_size(); size > 0) {
    file.require_within(size, limit);
    mapped_ = file.map(size);
  } else {
    piped_ = file.read(std::min(limit, 4 * gibibyte));
  }
}

void MappedFile::release() const {
  if (!mapped_.empty()) ::madvise(const_cast<char*>(mapped_.data()), mapped_.size(), MADV_DONTNEED);
}

MappedFile::~MappedFile() {
  if (!mapped_.empty()) ::munmap(const_cast<char*>(mapped_.data()), mapped_.size());
}

}  // namespace orrery::io
