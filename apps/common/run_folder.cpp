#include "common/run_folder.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/ranks.hpp>

#include "common/progress.hpp"

namespace orrery::app {
namespace fs = std::filesystem;
namespace {

constexpr const char* draft_name = "draft";
constexpr const char* results_name = "results.json";

// Leaves out hidden files, which are what a kill has left half written. Scripts come before their pictures,
// and the results last.
std::vector<fs::path> files_of(const fs::path& draft) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(draft))
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  std::ranges::sort(files, {}, [&](const fs::path& file) {
    return std::pair(file == draft / results_name, file.extension() != ".gp");
  });
  return files;
}

void require_place(const fs::path& place, bool force, const Context& context) {
  if (is_among(place, context.inputs))
    throw InputError(fmt::format(
        "{} is both an input and an output; move the input, and run the same command again", place.string()));
  if (!force && fs::exists(place))
    throw InputError(fmt::format(
        "{} is in the way. The work is saved; move that file or add --force, and run the command again",
        place.string()));
  make_folder(place.parent_path());
  io::require_writable(place);
}

// It can be repeated after a kill.
void publish(const fs::path& draft, const fs::path& folder, bool force, const Context& context) {
  const std::vector<fs::path> files = files_of(draft);
  const auto place_of = [&](const fs::path& file) { return folder / file.lexically_relative(draft); };
  for (const fs::path& file : files) require_place(place_of(file), force, context);
  // The files are about to stop matching the old results. So would an old picture, if gnuplot has gone.
  if (fs::exists(draft / results_name)) fs::remove(folder / results_name);
  for (const fs::path& file : files) {
    if (force && file.extension() == ".gp")
      for (const char* picture : {".svg", ".gif"}) fs::remove(place_of(file).replace_extension(picture));
    fs::rename(file, place_of(file));
  }
}

Json finished_run(const fs::path& folder, const Json& settings) {
  const Json results = Json::read(folder / results_name);
  require_same_settings(results.has("settings") ? results["settings"] : Json(), settings,
                        folder.string() + " holds a finished run");
  note(fmt::format("{} already holds this run; --force repeats it", folder.string()));
  return results;
}

}  // namespace

Json run_in_folder(const fs::path& folder, const Json& settings, bool force, const Context& context,
                   const FolderWork& work) {
  std::error_code ignored;
  const auto is_there = [&](const char* name) { return fs::exists(folder / name, ignored); };
  // A finished run needs no lock, so it can be shown from a folder that is only readable.
  if (!force && !is_there(progress_in_folder)) {
    if (is_there(results_name)) return finished_run(folder, settings);
    if (is_there("report.html"))
      throw InputError(fmt::format(
          "{} already has a report.html. Give another --out, or --force to replace it", folder.string()));
  }
  const OutputLock lock = prepare_folder(folder);
  drop_spent_progress(lock, settings, folder / results_name);
  if (!force && is_there(results_name)) return finished_run(folder, settings);

  const Workspace workspace(lock, settings, force);
  const fs::path draft = workspace / draft_name;
  if (!ranks::is_first()) return work(workspace, draft);
  make_folder(draft);
  // Other ranks would wait for their part of the work, so with them it is gone through again.
  if (ranks::count() > 1 || !fs::exists(draft / results_name))
    io::write_file(draft / results_name,
                   Json{{"settings", settings}}.with(work(workspace, draft)).dump(2) + "\n");
  const Json results = Json::read(draft / results_name);
  publish(draft, folder, force, context);
  workspace.finish();
  return results;
}

void replace_files(const OutputLock& lock, const Context& context,
                   const std::function<void(const fs::path& draft)>& write) {
  const fs::path draft = lock.folder() / "replacements";
  fs::remove_all(draft);
  make_folder(draft);
  try {
    write(draft);
    publish(draft, lock.folder().parent_path(), true, context);
  } catch (...) {
    fs::remove_all(draft);
    throw;
  }
  fs::remove_all(draft);
}

fs::path final_place(const fs::path& file) {
  fs::path place;
  for (const fs::path& part : file)
    place = part == draft_name && place.filename() == progress_in_folder ? place.parent_path() : place / part;
  return place;
}

}  // namespace orrery::app
