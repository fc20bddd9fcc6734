#pragma once

#include <orrery/ml/model_file.hpp>
#include <orrery/physics/gw/likelihood.hpp>

#include "gw/data.hpp"
#include "gw/source_prior.hpp"

namespace orrery::app::gw {

// All that a flow may know of an event before it is trained. The strain is no part of it.
struct Setup {
  Conditioning conditioning;
  std::map<std::string, Psd> psds;  // By detector.
  WaveformChoice waveform;
  SourcePrior prior;

  // Strain of zeros in this noise.
  Observation silence() const;
  // Draws its distance, direction, polarisation and time afresh from the prior.
  void draw_place(Parameters& source, RandomStream& random) const;
  // This source's signal in Gaussian noise.
  Observation simulate(const Parameters& source, RandomStream random) const;
  Likelihood likelihood(Observation observation) const { return {std::move(observation), waveform.make()}; }
  std::string detectors() const;  // "H1, L1"

  // Stands for all of it among a run's settings.
  Json settings() const;
  void store(ModelFile& file) const;
  static Setup stored_in(const ModelFile& file);
};

class SetupOptions {
 public:
  void declare(Options& options);
  Setup load() const;
  // Whether any of it was given.
  bool is_given() const;

 private:
  std::vector<std::filesystem::path> psds_;
  ConditioningOptions conditioning_;
  std::filesystem::path prior_;
  WaveformChoice waveform_;
};

// The JSON under this key. Any fault in it, or in what `read` makes of it, is blamed on the file.
template <class Read>
auto read_json(const ModelFile& file, const std::string& key, Read read) {
  const std::string& text = file.text(key);
  try {
    return read(Json::parse(text, "its " + key));
  } catch (const InputError& error) {
    file.refuse(std::string("it is damaged: ") + error.what());
  }
}

}  // namespace orrery::app::gw
