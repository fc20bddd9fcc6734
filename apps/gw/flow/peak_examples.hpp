#pragma once

#include <orrery/ml/dataset.hpp>

#include "gw/flow/chart.hpp"
#include "gw/flow/setup.hpp"

namespace orrery::app::gw {

// Simulates events from the prior, as the small flow sees them.
//
// Most events of the prior are too faint to teach much, so one is kept with a probability that grows with its
// optimal SNR. Its weight swaps that for the same function of the SNR found in the data, which leaves every
// posterior as it was.
class PeakExamples {
 public:
  // It keeps a reference to the setup.
  explicit PeakExamples(const Setup& setup);

  Index dimensions() const { return chart_.dimensions(); }
  // With the columns "point", "context" and "weight".
  Dataset make(Index rows, const RandomStream& random) const;

 private:
  // Draws where and when the source is, and returns its signal. `wave` is at 1 Mpc.
  TemplateBank::Excerpt observe(Parameters& source, const Polarisations& wave, const TemplateBank::Form& form,
                                Index nearest, RandomStream& random) const;
  Parameters draw_binary(RandomStream& random, Polarisations& wave) const;
  double chance_to_keep(double snr) const { return std::min(1.0, snr * snr / (loud_snr_ * loud_snr_)); }

  const Setup& setup_;
  Likelihood silence_;
  Chart chart_;
  double loud_snr_ = 20;
  Index context_size_ = 0;
};

}  // namespace orrery::app::gw
