#include "common/run_folder.hpp"

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/ranks.hpp>

#include "common/progress.hpp"

namespace orrery::app {
namespace fs = std::filesystem;

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
}

Json run_in_folder(const fs::path& folder, const Json& settings, bool force,
                   const std::function<Json(const Workspace&)>& work) {
  make_folder(folder);
  const fs::path results_path = folder / "results.json";
  const fs::path partial = folder / "orrery.partial";
  if (!force && fs::exists(results_path)) {
    const Json results = Json::parse(io::read_file(results_path), results_path.string());
    require_same_settings(results.has("settings") ? results["settings"] : Json(), settings,
                          folder.string() + " holds a finished run");
    note(fmt::format("{} already holds this run; --force repeats it", folder.string()));
    return results;
  }
  if (!force && !fs::exists(partial) && fs::exists(folder / "report.html"))
    throw InputError(fmt::format("{} already has a report.html. Give another --out, or --force to replace it",
                                 folder.string()));

  if (ranks::is_first()) io::require_writable(results_path);
  Workspace workspace(partial, settings, force);
  if (!ranks::is_first()) return work(workspace);
  // The files are about to stop matching it.
  fs::remove(results_path);
  const Json results = Json{{"settings", settings}}.with(work(workspace));
  io::write_file(results_path, results.dump(2) + "\n");
  workspace.finish();
  return results;
}

}  // namespace orrery::app
