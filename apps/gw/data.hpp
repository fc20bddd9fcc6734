#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <orrery/physics/gw/noise_estimate.hpp>

#include "common/json.hpp"
#include "common/options.hpp"
#include "gw/libraries.hpp"

namespace orrery::app::gw {

inline constexpr Options::Range gps_range{0, 4e9};
inline constexpr Options::Range frequency_range{0.1, 1e5};

// The values of an option such as --strain H1=FILE, by the detector's name.
std::map<std::string, std::filesystem::path> by_detector(const std::string& option,
                                                         const std::vector<std::filesystem::path>& values);

// From a list such as "H1,L1".
std::vector<std::string> detector_names(const std::string& list);

struct WaveformChoice {
  std::string approximant = "IMRPhenomPv2";
  double reference_frequency = 20;

  void declare(Options& options);
  std::shared_ptr<const Waveform> make() const { return make_waveform(approximant, reference_frequency); }
  Json to_json() const;
};

// The options that say which strain is analysed.
class ConditioningOptions {
 public:
  // `defaults` is for the help, if they are not the usual ones.
  void declare(Options& options, const std::string& defaults = "");
  // What was given, and for the rest what is in `defaults`.
  Conditioning over(Conditioning defaults = {}) const;

 private:
  std::array<std::optional<double>, 6> values_;
};

// A stored setting, which must lie within its option's range.
double number_within(const Json& json, const std::string& name, Options::Range range);

// By the options' names.
Json to_json(const Conditioning& conditioning);
Conditioning conditioning_from(const Json& json);

struct Data {
  Observation observation;
  std::map<std::string, Psd> psds;
  Json noise;  // Where each detector's PSD came from.
  std::vector<std::string> warnings;

  // Stands for all of it among a run's settings.
  Json settings() const;
};

// The options that name the strain and its noise, and say how they are conditioned.
class DataOptions {
 public:
  enum class Kind : std::uint8_t {
    full,
    strain_only,  // The noise can only be estimated.
    for_model,    // A model supplies what is not given.
    optional,     // The command can do without strain.
  };
  void declare(Options& options, Kind kind = Kind::full);

  // What holds where no option says otherwise.
  void set_defaults(const Conditioning& conditioning, std::map<std::string, Psd> psds = {});
  void set_strain(const std::vector<std::filesystem::path>& values) { strains_ = values; }

  // Notes each warning as well.
  Data load() const;
  std::map<std::string, NoiseEstimate> estimate_all() const;

  Conditioning conditioning() const { return conditioning_.over(defaults_); }
  std::map<std::string, std::filesystem::path> strain_files() const {
    return by_detector("--strain", strains_);
  }
  std::map<std::string, std::filesystem::path> psd_files() const { return by_detector("--psd", psds_); }

 private:
  Strain read(const std::string& name, const std::filesystem::path& path, bool with_off_source) const;

  std::vector<std::filesystem::path> strains_;
  std::vector<std::filesystem::path> psds_;
  ConditioningOptions conditioning_;
  StrainRequest request_;
  Conditioning defaults_;
  std::map<std::string, Psd> default_psds_;
};

// "the median of 128 segments, over 1024 s".
std::string describe(const NoiseEstimate& estimate);

}  // namespace orrery::app::gw
