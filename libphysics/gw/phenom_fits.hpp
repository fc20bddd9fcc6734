#pragma once

#include "remnant.hpp"

namespace orrery::physics::gw {

// The coefficients that IMRPhenomD takes from numerical relativity, with the names that they have in Khan et
// al. 2016 (arXiv:1508.07253).
struct PhenomFits {
  double rho_1, rho_2, rho_3;                          // Amplitude: inspiral,
  double v_2;                                          // intermediate,
  double gamma_1, gamma_2, gamma_3;                    // and merger.
  double sigma_1, sigma_2, sigma_3, sigma_4;           // Phase: inspiral,
  double beta_1, beta_2, beta_3;                       // intermediate,
  double alpha_1, alpha_2, alpha_3, alpha_4, alpha_5;  // and merger.
};

PhenomFits phenom_fits(const AlignedBinary& binary);

}  // namespace orrery::physics::gw
