#pragma once

#include <complex>
#include <span>
#include <vector>

namespace orrery::physics::gw {

using Complex = std::complex<double>;

// Sums of x exp(-2 pi i k n / N). From real samples, only k from 0 to N / 2.
std::vector<Complex> fourier_transform(std::span<const double> samples);
std::vector<Complex> fourier_transform(std::span<const Complex> samples);
// The inverse of the first, for an even N.
std::vector<double> inverse_fourier_transform(std::span<const Complex> half_spectrum);

}  // namespace orrery::physics::gw
