#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "common/json.hpp"

namespace orrery::app {

// The folder in which a long command saves its progress, so that it can continue after being killed. It is
// locked while the command runs, and belongs to one set of settings.
//
// The settings are a JSON object of everything that the result depends on.
class Workspace {
 public:
  // Throws an InputError, and touches nothing, if another process has the folder or if it holds work with
  // other settings. With `force`, such work is dropped instead.
  Workspace(std::filesystem::path folder, const Json& settings, bool force);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // The place of a file in it.
  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }

  // Removes the folder. Call it once the output is in place.
  void finish();

 private:
  void claim(const Json& settings, bool force);

  std::filesystem::path folder_;
  int lock_ = -1;
};

// Checks that the file `out` can be written and is none of the `inputs`, and returns where its workspace
// goes.
std::filesystem::path prepare_file(const std::filesystem::path& out,
                                   std::span<const std::filesystem::path> inputs);

// Whether `out` is a pipe or a device, such as /dev/stdout.
bool is_stream(const std::filesystem::path& out);

// Throws an InputError that lists the differences, if there are any. `holder` is "m.safetensors holds a
// model".
void require_same_settings(const Json& earlier, const Json& now, const std::string& holder);

// Stands for some text, or a vector of plain numbers, among the settings.
std::string fingerprint_bytes(std::span<const std::byte> bytes);
template <class Container>
std::string fingerprint(const Container& items) {
  return fingerprint_bytes(std::as_bytes(std::span(items)));
}

}  // namespace orrery::app
