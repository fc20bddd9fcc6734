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

struct Data {
  Observation observation;
  Json noise;  // Where each detector's PSD came from.
  std::vector<std::string> warnings;

  // Stands for all of it among a run's settings.
  Json settings() const;
};

// The options that name the strain and its noise, and say how they are conditioned.
class DataOptions {
 public:
  // Without `takes_psd` the noise can only be estimated.
  void declare(Options& options, bool takes_psd = true);

  // Notes each warning as well.
  Data load() const;
  std::map<std::string, NoiseEstimate> estimate_all() const;

  Conditioning conditioning() const;
  std::vector<std::filesystem::path> files() const;

 private:
  Strain read(const std::string& name, const std::filesystem::path& path, bool with_off_source) const;

  std::vector<std::filesystem::path> strains_;
  std::vector<std::filesystem::path> psds_;
  std::optional<double> trigger_;
  Conditioning conditioning_;
  StrainRequest request_;
};

// "the median of 128 segments, over 1024 s".
std::string describe(const NoiseEstimate& estimate);

}  // namespace orrery::app::gw
