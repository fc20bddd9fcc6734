#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <orrery/physics/gw/waveform.hpp>

namespace orrery::physics::gw {

// A one-sided power spectral density in 1/Hz, with no window factor. Infinity marks a band to leave out.
struct Psd {
  std::vector<double> frequencies;
  std::vector<double> values;
  std::string source = "the PSD";  // For messages.

  // By linear interpolation, and NaN outside the table.
  double at(double frequency) const;
  // Throws an InputError unless it covers the grid and is positive there.
  std::vector<double> on(const FrequencyGrid& grid) const;
};

// Two columns: frequency and PSD. A file of amplitudes is an InputError.
Psd read_psd(const std::filesystem::path& path);
void write_psd(const std::filesystem::path& path, const Psd& psd);

// Advanced LIGO's design sensitivity, held level below 10 Hz.
Psd design_psd();

}  // namespace orrery::physics::gw
