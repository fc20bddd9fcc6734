#pragma once

#include <filesystem>
#include <vector>

namespace orrery::app {

// The sole right to write one output. It is a lock on the folder in which progress is saved, and the system
// drops it when a process dies. The folder is removed afterwards if it is empty. Only the first rank has it.
class [[nodiscard]] OutputLock {
 public:
  // Throws an InputError if another process has the folder.
  explicit OutputLock(std::filesystem::path folder);
  OutputLock(OutputLock&& other) noexcept;
  ~OutputLock();

  const std::filesystem::path& folder() const { return folder_; }
  // Whether the output is a stream, so that no later run can find the folder.
  bool is_for_stream() const;

 private:
  std::filesystem::path folder_;
  int descriptor_ = -1;
};

// Checks that the file `out` can be written, and locks it.
OutputLock prepare_file(const std::filesystem::path& out);

// Makes the folder `out`, checks that it can be written, and locks it.
OutputLock prepare_folder(const std::filesystem::path& out);
inline constexpr const char* progress_in_folder = "orrery.partial";

// With its parents, unless it exists. Failure is an InputError.
void make_folder(const std::filesystem::path& folder);

// Whether `out` is a pipe or a device, such as /dev/stdout.
bool is_stream(const std::filesystem::path& out);

// Whether `path` exists and is one of `files`, under whatever name.
bool is_among(const std::filesystem::path& path, const std::vector<std::filesystem::path>& files);

}  // namespace orrery::app
