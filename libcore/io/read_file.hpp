#pragma once

#include <orrery/core/io/file.hpp>

namespace orrery::io {

// A file's bytes, fetched only as they are touched, so that a bad header is refused without reading the rest.
// A pipe is read whole, up to 4 GiB.
class MappedFile {
 public:
  MappedFile(const std::filesystem::path& path, std::int64_t limit);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return mapped_.empty() ? piped_ : mapped_; }
  // Gives back the memory of what has been touched. It is fetched again if need be.
  void release() const;

 private:
  std::string_view mapped_;
  std::string piped_;
};

}  // namespace orrery::io
