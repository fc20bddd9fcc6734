#pragma once

#include <memory>

#include <orrery/physics/gw/waveform.hpp>

#include "simd.hpp"

namespace orrery::physics::gw {

std::shared_ptr<const Waveform> make_phenom_d(double reference_frequency);
std::shared_ptr<const Waveform> make_phenom_pv2(double reference_frequency);

// For models: `begin_filling` sizes the arrays, `put` writes whole vectors until `out.filled` is covered, and
// `end_filling` sets what lies past the cut-off.
void begin_filling(Polarisations& out, const FrequencyGrid& grid, double cut_off);
void end_filling(Polarisations& out, const FrequencyGrid& grid);

inline void put(Polarisations& out, Index bin, const ComplexPack& plus, const ComplexPack& cross,
                Pack carrier) {
  store(out.plus_real, bin, plus.real);
  store(out.plus_imag, bin, plus.imag);
  store(out.cross_real, bin, cross.real);
  store(out.cross_imag, bin, cross.imag);
  store(out.carrier, bin, carrier);
}

}  // namespace orrery::physics::gw
