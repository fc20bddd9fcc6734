#include "fourier.hpp"

#include <unsupported/Eigen/FFT>

namespace orrery::physics::gw {
namespace {

// It keeps the twiddle factors of each length.
Eigen::FFT<double>& engine() {
  thread_local Eigen::FFT<double> fft({}, Eigen::FFT<double>::HalfSpectrum);
  return fft;
}

}  // namespace

std::vector<Complex> fourier_transform(std::span<const double> samples) {
  std::vector<Complex> spectrum(samples.size() / 2 + 1);
  engine().fwd(spectrum.data(), samples.data(), std::ssize(samples));
  return spectrum;
}

std::vector<Complex> fourier_transform(std::span<const Complex> samples) {
  std::vector<Complex> spectrum(samples.size());
  engine().fwd(spectrum.data(), samples.data(), std::ssize(samples));
  return spectrum;
}

std::vector<double> inverse_fourier_transform(std::span<const Complex> half_spectrum) {
  std::vector<double> samples(2 * (half_spectrum.size() - 1));
  engine().inv(samples.data(), half_spectrum.data(), std::ssize(samples));
  return samples;
}

}  // namespace orrery::physics::gw
