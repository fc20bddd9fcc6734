#pragma once

#include <filesystem>
#include <functional>

#include "common/command.hpp"
#include "common/json.hpp"
#include "common/workspace.hpp"

namespace orrery::app {

// Starts or continues a run, writes its files in `draft`, and returns its results.
using FolderWork = std::function<Json(const Workspace& workspace, const std::filesystem::path& draft)>;

// Returns the results of the run with these settings in `folder`. If it has finished before, they are read
// back. Otherwise `work` is called. Only when it has succeeded are its files moved into `folder`, and last of
// all results.json, which also holds the settings. What is there already is replaced only with `force`, and
// the command's inputs never.
Json run_in_folder(const std::filesystem::path& folder, const Json& settings, bool force,
                   const Context& context, const FolderWork& work);

// For files that are quick to make again. `write` makes them in `draft`, and if it succeeds they replace
// those in the folder whose lock came from `prepare_folder`.
void replace_files(const OutputLock& lock, const Context& context,
                   const std::function<void(const std::filesystem::path& draft)>& write);

// Where a file of a run's draft will be once the run has finished.
std::filesystem::path final_place(const std::filesystem::path& file);

}  // namespace orrery::app
