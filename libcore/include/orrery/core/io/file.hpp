#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace orrery::io {

inline constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
inline constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

// The bytes of a file or pipe. More than `limit` of them is an InputError.
std::string read_file(const std::filesystem::path& path, std::int64_t limit = gibibyte);

// A file that appears whole or not at all: it is written under a temporary name and renamed by `commit`.
// Without a commit, or after an error, the old file stays as it was.
//
// A symbolic link keeps pointing at the new file. Devices, pipes and /dev/stdout are written directly.
// A path that cannot be written is an InputError, and a failure on the way, such as a full disk, an Error.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Small writes are buffered.
  void write(std::string_view bytes);
  void commit();

 private:
  void write_through(std::string_view bytes);
  [[noreturn]] void fail();

  std::filesystem::path path_;       // As the user gave it, for messages.
  std::filesystem::path target_;     // With links followed.
  std::filesystem::path temporary_;  // Empty when writing directly, and once committed.
  int descriptor_ = -1;
  std::string buffer_;
};

// An OutputFile in one call.
void write_file(const std::filesystem::path& path, std::string_view bytes);

// Throws what opening an OutputFile would, and changes nothing. Call it before long work.
void require_writable(const std::filesystem::path& path);

// Removes the temporary files that killed writers of `path` have left. Nothing may be writing it now.
void remove_unfinished(const std::filesystem::path& path);

}  // namespace orrery::io
