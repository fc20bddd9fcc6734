#pragma once

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/ranks.hpp>

#include "common/progress.hpp"
#include "common/workspace.hpp"

namespace orrery::app {

// The --out of a command that trains a model. It is checked and locked from the start.
class ModelOutput {
 public:
  explicit ModelOutput(std::filesystem::path out) : out_(std::move(out)), lock_(prepare(out_)) {}

  bool has_unfinished_run() const { return !std::filesystem::is_empty(lock_.folder()); }

  // Returns the model with these settings. If it has been finished before, it is read back. Otherwise
  // `make(workspace)` starts or continues it, and it is saved. Another is replaced only with `force`.
  template <class Model, class Make>
  Model produce(const Json& settings, bool force, const Make& make) const {
    if (!force && std::filesystem::exists(out_)) return finished<Model>(settings);
    const Workspace workspace(lock_, settings, force);
    Model model = make(workspace);
    model.settings = settings;
    if (ranks::is_first()) model.save(out_);
    workspace.finish();
    return model;
  }

 private:
  static OutputLock prepare(const std::filesystem::path& out) {
    if (is_stream(out)) throw InputError(fmt::format("--out is {}; a model needs a file", out.string()));
    return prepare_file(out);
  }

  template <class Model>
  Model finished(const Json& settings) const {
    Model model = [&] {
      try {
        return Model::load(out_);
      } catch (const InputError& error) {
        throw InputError(fmt::format(
            "the output exists, and is not a model ({}). Give another --out, or --force to replace it",
            error.what()));
      }
    }();
    require_same_settings(model.settings, settings, out_.string() + " holds a finished model");
    drop_spent_progress(lock_, settings, out_);
    note(fmt::format("{} already holds this model; --force trains it again", out_.string()));
    return model;
  }

  std::filesystem::path out_;
  OutputLock lock_;
};

}  // namespace orrery::app
