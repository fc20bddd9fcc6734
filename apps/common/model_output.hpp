#pragma once

// What the commands that train a model do about their --out.

#include <fmt/core.h>

#include <orrery/core/error.hpp>

#include "common/progress.hpp"
#include "common/workspace.hpp"

namespace orrery::app {

// `prepare_file`, for an output that cannot be a stream.
inline OutputLock prepare_model_file(const std::filesystem::path& out) {
  if (is_stream(out)) throw InputError(fmt::format("--out is {}; a model needs a file", out.string()));
  return prepare_file(out);
}

// The model that is already at `out`. Throws an InputError unless it is one, and has these settings.
template <class Model>
Model finished_model(const OutputLock& lock, const std::filesystem::path& out, const Json& settings,
                     Model (*load)(const std::filesystem::path&)) {
  Model model = [&] {
    try {
      return load(out);
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "the output exists, and is not a model ({}). Give another --out, or --force to replace it",
          error.what()));
    }
  }();
  require_same_settings(model.settings, settings, out.string() + " holds a finished model");
  drop_spent_progress(lock, settings, out);
  note(fmt::format("{} already holds this model; --force trains it again", out.string()));
  return model;
}

}  // namespace orrery::app
