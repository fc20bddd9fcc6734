#include <fmt/core.h>

#include <orrery/core/error.hpp>

#include "weights.hpp"

namespace orrery::physics::gw {

std::vector<std::complex<double>> project(const Polarisations& wave, const FrequencyGrid& grid,
                                          const Response& response) {
  std::vector<std::complex<double>> strain(padded(grid.size()));
  for (Index bin = 0; bin < wave.filled; bin += lanes) {
    const ComplexPack h = projected(wave, grid, response, bin);
    xsimd::batch<std::complex<double>>(h.real, h.imag).store_unaligned(&strain[bin]);
  }
  strain.resize(grid.size());
  return strain;
}

Likelihood::Weights bin_weights(const Observation& observation, const Segment& segment) {
  Likelihood::Weights weights = zero_weights(observation.grid.size());
  // No waveform fills the last bin.
  for (Index bin = 0; bin + 1 < observation.grid.size(); ++bin) {
    weights.self[bin] = 4 * observation.grid.step() / segment.psd[bin];
    weights.real[bin] = weights.self[bin] * segment.strain[bin].real();
    weights.imag[bin] = -weights.self[bin] * segment.strain[bin].imag();
  }
  return weights;
}

Likelihood::Likelihood(Observation observation, std::shared_ptr<const Waveform> waveform)
    : observation_(std::make_shared<const Observation>(std::move(observation))),
      waveform_(std::move(waveform)),
      sidereal_time_(sidereal_time(observation_->conditioning.trigger)),
      grid_(observation_->grid) {
  const Index detectors = std::ssize(observation_->segments);
  if (detectors < 1 || detectors > most_detectors)
    throw InputError(fmt::format("a likelihood takes 1 to {} detectors, not {}", most_detectors, detectors));
  for (const Segment& segment : observation_->segments) {
    if (std::ssize(segment.strain) != grid_.size() || std::ssize(segment.psd) != grid_.size())
      throw Error(
          fmt::format("Likelihood: the grid has {} bins, but a segment has {} of strain and {} of PSD",
                      grid_.size(), segment.strain.size(), segment.psd.size()));
    weights_.push_back(bin_weights(*observation_, segment));
  }
}

Overlap Likelihood::overlap(const Parameters& source) const {
  thread_local Polarisations wave;
  waveform_->evaluate(source, grid_, wave);
  return overlap(source, wave);
}

Overlap Likelihood::overlap(const Parameters& source, const Polarisations& wave) const {
  const WaveFrame axes = frame(source);
  Overlap sum;
  for (int detector = 0; detector < std::ssize(weights_); ++detector) {
    const Overlap part = overlap(detector, response(detector, source, axes), wave);
    sum = {sum.data + part.data, sum.self + part.self};
  }
  return sum;
}

Overlap Likelihood::overlap(int detector, const Response& response, const Polarisations& wave) const {
  const Weights& weights = weights_[detector];
  ComplexPack data;
  Pack self(0.0);
  for (Index bin = 0; bin < wave.filled; bin += lanes) {
    const ComplexPack h = projected(wave, grid_, response, bin);
    data = data + h * ComplexPack{load(weights.real, bin), load(weights.imag, bin)};
    self += h.norm() * load(weights.self, bin);
  }
  return {{xsimd::hadd(data.real), xsimd::hadd(data.imag)}, xsimd::hadd(self)};
}

WaveFrame Likelihood::frame(const Parameters& source) const {
  const double since_trigger = source.geocent_time - observation_->conditioning.trigger;
  return {source.ra, source.dec, source.psi, sidereal_time_ + sidereal_rate * since_trigger};
}

Response Likelihood::response(int detector, const Parameters& source, const WaveFrame& frame) const {
  const Segment& segment = observation_->segments[detector];
  Response result = segment.detector->response(frame);
  // A GPS time resolves only 0.24 microseconds, so the start is taken off before the delay is added.
  result.delay += source.geocent_time - segment.start;
  return result;
}

Signal Likelihood::signal(const Parameters& source) const {
  Signal result{source};
  for (int detector = 0; detector < std::ssize(weights_); ++detector)
    result.arrivals[detector] =
        observation_->segments[detector].start + response(detector, source, frame(source)).delay;
  return result;
}

std::vector<std::complex<double>> Likelihood::strain(int detector, const Parameters& source) const {
  const FrequencyGrid& bins = observation_->grid;
  return project((*waveform_)(source, bins), bins, response(detector, source, frame(source)));
}

}  // namespace orrery::physics::gw
