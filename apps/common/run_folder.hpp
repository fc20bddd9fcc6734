#pragma once

#include <filesystem>
#include <functional>

#include "common/json.hpp"
#include "common/workspace.hpp"

namespace orrery::app {

// With its parents, unless it exists. Failure is an InputError.
void make_folder(const std::filesystem::path& folder);

// Returns the results of the run with these settings in `folder`. If it has finished before, they are read
// back. Otherwise `work` is called to start or continue it; it writes its files and returns the results,
// which go to results.json along with the settings. Another run in the folder is replaced only with `force`.
Json run_in_folder(const std::filesystem::path& folder, const Json& settings, bool force,
                   const std::function<Json(const Workspace&)>& work);

}  // namespace orrery::app
