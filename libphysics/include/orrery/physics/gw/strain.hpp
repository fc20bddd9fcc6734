#pragma once

#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <orrery/core/shape.hpp>

namespace orrery::physics::gw {

// Evenly sampled strain. Missing samples are NaN, as in GWOSC's files.
struct Strain {
  double start = 0;  // GPS time of the first sample.
  double rate = 0;   // Hz.
  std::vector<double> samples;
  std::string detector;           // As the file names it, if it does.
  std::string source = "strain";  // For messages.

  double time(Index sample) const { return start + static_cast<double>(sample) / rate; }
  double end() const { return time(std::ssize(samples)); }
};

struct StrainRequest {
  // Only samples between these GPS times are kept. A file that holds none of them is an InputError.
  double from = -std::numeric_limits<double>::infinity();
  double to = std::numeric_limits<double>::infinity();
  // For a series that does not say when it starts or how fast it is sampled.
  std::optional<double> start;
  std::optional<double> rate;
};

// Reads GWOSC's HDF5, or a text or .npy series of (time, strain) or of strain alone. The times of a series of
// strain alone come from GWOSC's text header, the request, or a name like H-H1_TAG-START-DURATION.txt.
Strain read_strain(const std::filesystem::path& path, const StrainRequest& request = {});

// In GWOSC's HDF5 layout, which needs whole seconds.
void write_strain(const std::filesystem::path& path, const Strain& strain, const std::string& description);

}  // namespace orrery::physics::gw
