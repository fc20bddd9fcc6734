#include "gw/flow/setup.hpp"

#include <fmt/format.h>

#include "common/workspace.hpp"
#include "gw/checks.hpp"
#include "gw/coordinates.hpp"

namespace orrery::app::gw {

Observation Setup::silence() const {
  Observation observation{conditioning, conditioning.grid()};
  for (const auto& [name, psd] : psds)
    observation.segments.push_back({&detector(name), conditioning.start(),
                                    std::vector<std::complex<double>>(observation.grid.size()),
                                    psd.on(observation.grid)});
  return observation;
}

void Setup::draw_place(Parameters& source, RandomStream& random) const {
  for (std::size_t slot = Coordinates::distance; slot < parameter_fields.size(); ++slot)
    source.*parameter_fields[slot].member =
        prior.joint().parameters()[slot].distribution.quantile(random.uniform());
}

Observation Setup::simulate(const Parameters& source, RandomStream random) const {
  Observation observation = silence();
  const Likelihood silent = likelihood(observation);
  int index = 0;
  for (Segment& segment : observation.segments) {
    segment.strain = silent.strain(index++, source);
    for (Index bin = 0; bin < observation.grid.size(); ++bin) {
      const double deviation = std::sqrt(segment.psd[bin] / (4 * observation.grid.step()));
      if (std::isfinite(deviation))
        segment.strain[bin] += deviation * std::complex<double>{random.normal(), random.normal()};
    }
  }
  return observation;
}

std::string Setup::detectors() const {
  std::vector<std::string> names;
  names.reserve(psds.size());
  for (const auto& [name, psd] : psds) names.push_back(name);
  return fmt::to_string(fmt::join(names, ", "));
}

Json Setup::settings() const {
  Json settings = to_json(conditioning).with(waveform.to_json()).with(prior.description());
  for (const auto& [name, psd] : psds)
    settings = settings.with({{"psd " + name, fingerprint(psd.on(conditioning.grid()))}});
  return settings;
}

void Setup::store(ModelFile& file) const {
  file.set("setup", to_json(conditioning)
                        .with(waveform.to_json())
                        .with({{"detectors", detectors()}, {"prior", prior.text()}})
                        .dump());
  for (const auto& [name, psd] : psds) {
    file.add(name + ".frequency", tensor(psd.frequencies));
    file.add(name + ".psd", tensor(psd.values));
  }
}

Setup Setup::stored_in(const ModelFile& file) {
  Setup setup = read_json(file, "setup", [](const Json& json) {
    Setup read{conditioning_from(json),
               {},
               {json["approximant"].text(), json["f-ref"].number()},
               SourcePrior::parse(json["prior"].text(), "its prior", json["trigger"].number())};
    for (const std::string& name : detector_names(json["detectors"].text())) read.psds.try_emplace(name);
    // Their faults are the file's.
    read.conditioning.grid();
    read.waveform.make();
    return read;
  });
  for (auto& [name, psd] : setup.psds) {
    psd = {file.tensor(name + ".frequency").to_vector(), file.tensor(name + ".psd").to_vector(),
           "the model's PSD"};
    if (psd.values.size() < 2 || psd.values.size() != psd.frequencies.size())
      file.refuse(fmt::format("it is damaged: the PSD of {} does not match its frequencies", name));
  }
  return setup;
}

void SetupOptions::declare(Options& options) {
  options.heading("Event");
  options.paths("--psd", psds_, "DETECTOR=FILE: frequency and PSD, once for each detector");
  conditioning_.declare(options);
  options.path("--prior", prior_, "A bilby .prior file (default that of Green & Gair)");
  waveform_.declare(options);
  options.heading("Options");
}

Setup SetupOptions::load() const {
  const Conditioning conditioning = conditioning_.over({.trigger = -1});
  if (psds_.empty() || conditioning.trigger < 0)
    throw InputError(
        "give --trigger, and --psd for each detector; `orrery gw psd` estimates one from strain");
  Setup setup{conditioning, {}, waveform_, SourcePrior::read(prior_, conditioning.trigger)};
  for (const auto& [name, path] : by_detector("--psd", psds_)) setup.psds[name] = read_psd(path);
  require_usable(setup.prior, setup.likelihood(setup.silence()));
  return setup;
}

bool SetupOptions::is_given() const {
  return !psds_.empty() || !prior_.empty() || to_json(conditioning_.over()) != to_json(Conditioning{}) ||
         waveform_.to_json() != WaveformChoice{}.to_json();
}

}  // namespace orrery::app::gw
