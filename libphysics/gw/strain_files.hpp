#pragma once

#include <orrery/physics/gw/strain.hpp>

namespace orrery::physics::gw {

// 4096 s at 16 kHz, twice over.
inline constexpr Index most_samples = Index{1} << 27;

struct SampleRange {
  Index first, count;
};

// Which of a file's `total` samples the request keeps. Checks the timing in `strain`.
SampleRange requested_samples(const Strain& strain, Index total, const StrainRequest& request);

bool is_hdf5(const std::filesystem::path& path);
Strain read_hdf5_strain(const std::filesystem::path& path, const StrainRequest& request);

}  // namespace orrery::physics::gw
