#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "circumbinary/scores.hpp"
#include "common/command.hpp"
#include "common/json.hpp"
#include "common/workspace.hpp"

namespace orrery::app::circumbinary {

// How much of each thing a reproduction does.
struct Preset {
  static Preset named(const std::string& name);

  std::int64_t slice_systems;  // To train on, at mu = 0.1.
  std::int64_t general_systems;
  std::int64_t test_systems;  // For each of the two cases.
  int map_side;
};

// Labelled systems that the user gave to score on.
struct TestFile {
  std::string name;
  Contest contest;
};

// Simulates, trains and scores both of the paper's cases. Writes the tables, models, figures and report.html
// to `folder`, and returns the scores.
Json reproduce_study(const Preset& preset, const Context& context, std::span<const TestFile> test_files,
                     const std::filesystem::path& folder, const Workspace& workspace);

}  // namespace orrery::app::circumbinary
