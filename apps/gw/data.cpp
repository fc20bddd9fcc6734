#include "gw/data.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include <fmt/format.h>

#include <orrery/core/error.hpp>

#include "common/progress.hpp"
#include "common/wording.hpp"
#include "common/workspace.hpp"
#include "gw/checks.hpp"

namespace orrery::app::gw {
namespace {

namespace fs = std::filesystem;

struct ConditioningField {
  const char* name;
  double Conditioning::* member;
  Options::Range range;
  const char* help;
};

constexpr std::array<ConditioningField, 6> conditioning_fields{{
    {"trigger", &Conditioning::trigger, gps_range, "The GPS time of the merger"},
    {"duration", &Conditioning::duration, {0.25, 512}, "Seconds of strain to analyse"},
    {"post-trigger", &Conditioning::post_trigger, {0, 512}, "How many of them follow the trigger"},
    {"roll-off", &Conditioning::roll_off, {0, 256}, "Seconds that the window tapers at each end"},
    {"f-min", &Conditioning::f_min, frequency_range, "The band's lower end, in Hz"},
    {"f-max", &Conditioning::f_max, frequency_range, "Its upper end"},
}};

}  // namespace

std::map<std::string, fs::path> by_detector(const std::string& option, const std::vector<fs::path>& values) {
  std::map<std::string, fs::path> files;
  for (const std::string value : values) {
    const std::size_t mark = value.find_first_of("=:");
    if (mark == std::string::npos || mark + 1 == value.size())
      throw InputError(
          fmt::format("{0} is \"{1}\"; name the detector and the file, as in {0} H1=FILE", option, value));
    const std::string name(detector(value.substr(0, mark)).name);
    if (!files.emplace(name, value.substr(mark + 1)).second)
      throw InputError(fmt::format("{} is given twice for {}", option, name));
  }
  return files;
}

std::vector<std::string> detector_names(const std::string& list) {
  std::string spaced = list;
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  std::vector<std::string> names;
  for (std::string word; words >> word;) {
    if (std::ranges::count(names, detector(word).name) == 0) names.emplace_back(detector(word).name);
  }
  if (names.empty()) throw InputError("--detectors is empty; give a list such as H1,L1");
  return names;
}

void WaveformChoice::declare(Options& options) {
  options.text("--approximant", approximant, "IMRPhenomD or IMRPhenomPv2");
  options.number("--f-ref", reference_frequency, frequency_range, "Where spins and phase are defined, in Hz");
}

Json WaveformChoice::to_json() const {
  return {{"approximant", std::string(make()->name())}, {"f-ref", reference_frequency}};
}

void ConditioningOptions::declare(Options& options, const std::string& defaults) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const auto& [name, member, range, help] = conditioning_fields[index];
    const std::string otherwise =
        defaults.empty() && index > 0 ? fmt::to_string(Conditioning{}.*member) : defaults;
    options.number(fmt::format("--{}", name), values_[index], range,
                   otherwise.empty() ? help : fmt::format("{} (default {})", help, otherwise));
  }
}

Conditioning ConditioningOptions::over(Conditioning defaults) const {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    double& value = defaults.*conditioning_fields[index].member;
    value = values_[index].value_or(value);
  }
  return defaults;
}

double number_within(const Json& json, const std::string& name, Options::Range range) {
  const double value = json[name].number();
  if (std::isnan(value) || value < range.least || value > range.most)
    throw InputError(fmt::format("its {} is {}, outside {} to {}", name, value, range.least, range.most));
  return value;
}

Json to_json(const Conditioning& conditioning) {
  Json json;
  for (const ConditioningField& field : conditioning_fields)
    json = json.with({{field.name, conditioning.*field.member}});
  return json;
}

Conditioning conditioning_from(const Json& json) {
  Conditioning conditioning;
  for (const auto& [name, member, range, help] : conditioning_fields)
    conditioning.*member = number_within(json, name, range);
  return conditioning;
}

Json Data::settings() const {
  Json settings = to_json(observation.conditioning);
  for (const Segment& segment : observation.segments) {
    settings = settings.with({{fmt::format("strain {}", segment.detector->name), fingerprint(segment.strain)},
                              {fmt::format("psd {}", segment.detector->name), fingerprint(segment.psd)}});
  }
  return settings;
}

void DataOptions::declare(Options& options, Kind kind) {
  options.heading("Data");
  options.paths("--strain", strains_, "DETECTOR=FILE: GWOSC's HDF5, or a text or .npy series");
  if (kind != Kind::strain_only)
    options.paths("--psd", psds_, "DETECTOR=FILE: frequency and PSD; without it, estimated from the strain");
  conditioning_.declare(options, kind == Kind::for_model ? "the model's" : "");
  options.number("--start", request_.start, gps_range, "The GPS start of a series that has no times");
  options.number("--sample-rate", request_.rate, {1, 1e6}, "Its rate, in Hz");
  if (kind != Kind::optional) options.require("--strain");
  if (kind != Kind::optional && kind != Kind::for_model) options.require("--trigger");
  options.heading("Options");
}

void DataOptions::set_defaults(const Conditioning& conditioning, std::map<std::string, Psd> psds) {
  defaults_ = conditioning;
  default_psds_ = std::move(psds);
}

Strain DataOptions::read(const std::string& name, const fs::path& path, bool with_off_source) const {
  const double margin = 1 + (with_off_source ? off_source_seconds : 0);
  StrainRequest request = request_;
  request.from = conditioning().start() - margin;
  request.to = conditioning().end() + margin;
  Strain strain = read_strain(path, request);
  require_detector(strain, detector(name));
  return strain;
}

Data DataOptions::load() const {
  const auto strains = strain_files();
  const auto psds = psd_files();
  for (const auto& [name, path] : psds) {
    if (!strains.contains(name))
      throw InputError(fmt::format("--psd is given for {}, but --strain is not", name));
  }
  Data data{{conditioning(), conditioning().grid()}};
  for (const auto& [name, path] : strains) {
    const bool has_psd = psds.contains(name) || default_psds_.contains(name);
    const Strain strain = read(name, path, !has_psd);
    const NoiseEstimate noise =
        has_psd ? NoiseEstimate{psds.contains(name) ? read_psd(psds.at(name)) : default_psds_.at(name)}
                : estimate_noise(strain, conditioning());
    data.psds[name] = noise.psd;
    data.noise = data.noise.with({{name, has_psd ? noise.psd.source : describe(noise)}});
    data.observation.segments.push_back(condition(detector(name), strain, noise.psd, conditioning()));
  }
  data.warnings = check_noise(data.observation);
  for (const std::string& warning : data.warnings) note("Warning: " + warning);
  return data;
}

std::map<std::string, NoiseEstimate> DataOptions::estimate_all() const {
  std::map<std::string, NoiseEstimate> estimates;
  for (const auto& [name, path] : strain_files())
    estimates[name] = estimate_noise(read(name, path, true), conditioning());
  return estimates;
}

std::string describe(const NoiseEstimate& estimate) {
  return fmt::format("the {} of {}, over {:.0f} s", estimate.is_smoothed ? "smoothed mean" : "median",
                     counted(estimate.segments, "segment"), estimate.seconds);
}

}  // namespace orrery::app::gw
