#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <orrery/ml/inference/prior.hpp>

#include "common/json.hpp"
#include "gw/libraries.hpp"

namespace orrery::app::gw {

// A prior over binaries, with mass_1 >= mass_2. Its parameters are in the order of `parameter_fields`, but
// the first two may be chirp_mass and mass_ratio instead.
class SourcePrior {
 public:
  struct Constraint {
    std::string name;
    double (*of)(const Parameters&);
    double minimum, maximum;
  };

  // From the text of a bilby .prior file. A missing geocent_time is the trigger +-0.1 s.
  static SourcePrior parse(std::string_view text, const std::string& source, double trigger);
  // An empty path gives the prior of Green & Gair 2020.
  static SourcePrior read(const std::filesystem::path& path, double trigger);

  // The same for an event this many seconds later.
  SourcePrior moved(double seconds) const;
  // What `parse` reads back.
  std::string text() const;

  const inference::Prior& joint() const { return joint_; }
  const inference::Distribution& operator[](std::string_view name) const { return joint_[name]; }
  const std::vector<Constraint>& constraints() const { return constraints_; }
  bool has_component_masses() const { return joint_.parameters()[0].name == "mass_1"; }

  // From the values of `joint()`.
  Parameters source(Point values) const;
  bool allows(const Parameters& source) const;
  Parameters draw(RandomStream& random) const;

  // Each name with its prior, as bilby would write it.
  const Json& description() const { return description_; }

 private:
  SourcePrior(const std::vector<inference::Prior::Parameter>& parameters,
              const std::vector<Constraint>& constraints, Json description);

  std::vector<Constraint> constraints_;
  inference::Prior joint_;
  Json description_;
};

}  // namespace orrery::app::gw
