#include "precession.hpp"

#include <numbers>

namespace orrery::physics::gw {

using std::numbers::pi;

Precession::Precession(const Parameters& source, const CartesianSpins& spins, const AlignedBinary& binary,
                       const Reduced<double>& reference) {
  const double chi_p =
      precessing_spin(source.mass_1, source.mass_2, in_plane(spins.spin_1), in_plane(spins.spin_2));
  aligned_spin_ = square(binary.mass_1) * binary.chi_1 + square(binary.mass_2) * binary.chi_2;
  in_plane_spin_ = square(binary.mass_1) * chi_p;
  set_series(binary);

  // The model's frame has J along z, and the line of sight in the half-plane of positive x.
  const Vector j =
      total_momentum(orbital_momentum(reference), source.mass_1 / (source.mass_1 + source.mass_2),
                     spins.spin_1, spins.spin_2);
  const Angle iota = Angle::of(spins.iota);
  const Angle sight_azimuth = Angle::of(source.phase).complement();
  const Angle j_azimuth = Angle::towards(j[0], j[1], sight_azimuth);
  const Angle j_polar = Angle::towards(j[2], in_plane(j), {});
  const auto about_j = [&](const Vector& a) { return about_y(about_z(a, -j_azimuth), -j_polar); };
  const Vector sight = about_j(direction(iota, sight_azimuth));
  const Angle turn = -Angle::towards(sight[0], sight[1], {});
  view_ = {sight[2], in_plane(sight)};

  const Vector l = about_z(about_j({0, 0, 1}), turn);
  alpha_.falling[0] = Angle::towards(l[0], l[1], {-1, 0}).radians() - alpha_(reference);
  epsilon_.falling[0] = j_azimuth.radians() - epsilon_(reference);

  // LAL's first axis on the sky points from the line of sight towards L. The model's is across J.
  const Vector axis = about_z(about_j(direction({iota.sin, -iota.cos}, sight_azimuth)), turn);
  polarisation_ = Angle::towards(-axis[1], axis[0] * view_.cos - axis[2] * view_.sin, {});
}

// Next-to-next-to-leading order in the spin-orbit coupling, for one spinning body.
void Precession::set_series(const AlignedBinary& binary) {
  const double eta = binary.eta;
  const double root = std::cbrt(pi);
  // L to 2PN. The sign of the last term is LAL's.
  momentum_ = {eta / root, eta * root * (1.5 + eta / 6),
               eta * pi * (27.0 / 8 - 19 * eta / 8 - eta * eta / 24)};

  // The spins along and across L, over eta.
  const double along = (binary.mass_1 * binary.chi_1 + binary.mass_2 * binary.chi_2) / binary.mass_2;
  const double across_squared = square(in_plane_spin_ / eta);
  const double d = binary.mass_2 / binary.mass_1 - 1;
  const double coupling = 35 + 15 * d;

  // Terms in v^-3, v^-2, v^-1, ln v^3 and v.
  std::array<double, 5> terms{
      -coupling / 192, -coupling * along / 128,
      -5515.0 / 3072 - 4555 * d / 7168 - eta * (515.0 / 384 + d * (175 + 15 * d) / 256),
      -coupling * pi / 48 +
          along * (2995.0 / 9216 + 2035 * d / 21504 + eta * (2545.0 / 1152 + d * (5.0 / 3 + 5 * d / 16))),
      4.318908476114694 + 27895885 * d / 21676032 +
          eta * (39695.0 / 86016 + d * (1615 * d / 28672 - 265.0 / 14336)) +
          eta * eta * (955.0 / 576 + d * (2725.0 / 3072 + d * (35.0 / 256 + 15 * d / 1024))) -
          coupling * pi * along / 16 + eta * along * along * (1645.0 / 192 + d * (1815 + 375 * d) / 256)};
  const auto in_frequency = [&] {
    return AngleSeries{
        {0, terms[2] / root, terms[1] / square(root), terms[0] / pi}, terms[3], terms[4] * root};
  };
  epsilon_ = in_frequency();

  terms[2] -= across_squared * coupling / 128;
  terms[3] -= across_squared * coupling * along / 384;
  terms[4] +=
      across_squared * (475.0 / 6144 - 485 * d / 14336 + eta * (575.0 / 1536 + d * (145 + 30 * d) / 512) +
                        coupling * (4 * along * along - across_squared) / 512);
  alpha_ = in_frequency();
}

}  // namespace orrery::physics::gw
