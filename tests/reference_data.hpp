#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace orrery::testing {

// A file of published data that is not part of the project. Without it the whole program ends as skipped, so
// give the cases that call this a `test()` of their own in meson.build, run from the project's root.
inline std::filesystem::path reference_file(const std::filesystem::path& name) {
  const char* folder = std::getenv("ORRERY_REFERENCE_DATA");
  const std::filesystem::path path = (folder != nullptr ? folder : "../shared/data") / name;
  if (!std::filesystem::exists(path)) {
    std::fprintf(stderr, "Skipped: there is no %s\n", path.c_str());
    std::_Exit(77);
  }
  return std::filesystem::absolute(path);
}

}  // namespace orrery::testing
