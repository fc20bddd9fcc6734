#include "gw/fast_likelihood.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace orrery::app::gw {

FastLikelihood::FastLikelihood(const MarginalPosterior& marginal, std::span<const Signal> typical, double snr,
                               double error, std::span<const double> keep)
    : marginal_(marginal),
      snr_(snr),
      keep_(keep.begin(), keep.end()),
      likelihood_(heterodyned(typical, error / 3)) {}

// Noise turns an error in the waveform into one in ln L that grows as the SNR, and the signal itself, to a
// lesser degree, as its square.
Likelihood FastLikelihood::heterodyned(std::span<const Signal> typical, double error) const {
  return marginal_.exact().heterodyned(typical, error / std::max({5.0, snr_, snr_ * snr_ / 15}), keep_);
}

void FastLikelihood::refine(const CompletedSamples& known, std::span<const Signal> others) {
  constexpr Index spread = 96;
  constexpr Index worst = 16;
  const Likelihood& exact = marginal_.exact();
  const Index count = std::ssize(known.sources);
  const auto best = std::ranges::max_element(known.log_likelihood_ratio) - known.log_likelihood_ratio.begin();
  std::vector<Signal> typical{exact.signal(known.sources[best])};
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::sort(rows, std::greater{}, [&](Index row) { return std::abs(known.errors[row]); });
  for (Index pick = 0; pick < spread + worst; ++pick)
    typical.push_back(
        exact.signal(known.sources[rows[pick < worst ? pick : (pick - worst) * count / spread]]));
  typical.insert(typical.end(), others.begin(), others.end());

  std::vector<Parameters> tested(std::min<Index>(count, 500));
  for (Index row = 0; row < std::ssize(tested); ++row)
    tested[row] = known.sources[row * count / std::ssize(tested)];
  double error = 4 * wanted_error / std::pow(2, refinements_++);
  do {
    likelihood_ = heterodyned(typical, error);
    error /= 4;
  } while (marginal_.complete(tested, likelihood_, RandomStream()).rms_error() > wanted_error &&
           error > 1e-9);
}

}  // namespace orrery::app::gw
