#pragma once

#include <orrery/physics/identification/recording.hpp>

#include "common/json.hpp"
#include "common/options.hpp"
#include "lagrangian/states.hpp"

namespace orrery::app::lagrangian {

// The options of `fit` that say what its files hold.
class RecordingOptions {
 public:
  void declare(Options& options);

  const std::vector<std::filesystem::path>& files() const { return files_; }
  bool degrees() const { return degrees_; }
  Index angles() const;
  // Of the coordinates, in their order.
  Names names() const;
  Json to_json() const;

  std::vector<physics::Recording> read() const;

 private:
  void check() const;
  physics::Recording read(const std::filesystem::path& path) const;
  std::vector<physics::Samples> angles_of_bobs(const std::string& file,
                                               std::vector<physics::Samples> columns) const;

  std::vector<std::filesystem::path> files_;
  std::string time_, angles_, positions_, velocities_, forces_, bobs_, pivot_;
  bool degrees_ = false;
  bool radians_ = false;
  std::optional<double> from_, until_;
};

}  // namespace orrery::app::lagrangian
