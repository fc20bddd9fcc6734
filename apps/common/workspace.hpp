#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "common/json.hpp"
#include "common/output_lock.hpp"

namespace orrery::app {

// The folder in which a long command saves its progress, so that it can continue after being killed. It
// belongs to one set of settings.
//
// The settings are a JSON object of everything that the result depends on.
class Workspace {
 public:
  // Throws an InputError, and touches nothing, if the folder holds work with other settings. With `force`,
  // such work is dropped instead.
  Workspace(const OutputLock& lock, const Json& settings, bool force);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // The place of a file in it.
  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }

  // Empties the folder. Call it once the output is in place.
  void finish() const;

 private:
  void claim(const Json& settings, bool force);

  std::filesystem::path folder_;
  bool is_ours_ = false;  // On the first rank.
};

// Drops the progress of a run with these settings that was killed just after it had written `output`.
void drop_spent_progress(const OutputLock& lock, const Json& settings, const std::filesystem::path& output);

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
