#pragma once

#include <array>
#include <span>
#include <string_view>

// Gravitational waves from binary black holes. Names, units and conventions are bilby's.
namespace orrery::physics::gw {

inline constexpr double speed_of_light = 299792458;                 // m/s.
inline constexpr double solar_mass_seconds = 4.925490947641267e-6;  // G M / c^3, as in LAL.
inline constexpr double megaparsec = 3.085677581491367e22;          // m.

// Angles are in radians, and spins are those at the waveform's reference frequency.
struct Parameters {
  double mass_1 = 0;  // Solar masses, in the detector's frame.
  double mass_2 = 0;
  double a_1 = 0;  // Spin over its greatest possible value.
  double a_2 = 0;
  double tilt_1 = 0;  // From the orbital angular momentum L.
  double tilt_2 = 0;
  double phi_12 = 0;    // Between the spins, about L.
  double phi_jl = 0;    // Of L about the total angular momentum J.
  double theta_jn = 0;  // Between J and the line of sight.
  double phase = 0;
  double luminosity_distance = 1;  // Mpc.
  double ra = 0;
  double dec = 0;
  double psi = 0;
  double geocent_time = 0;  // GPS seconds.
};

struct ParameterField {
  const char* name;
  double Parameters::* member;
};

inline constexpr std::array<ParameterField, 15> parameter_fields{{
    {"mass_1", &Parameters::mass_1},
    {"mass_2", &Parameters::mass_2},
    {"a_1", &Parameters::a_1},
    {"a_2", &Parameters::a_2},
    {"tilt_1", &Parameters::tilt_1},
    {"tilt_2", &Parameters::tilt_2},
    {"phi_12", &Parameters::phi_12},
    {"phi_jl", &Parameters::phi_jl},
    {"theta_jn", &Parameters::theta_jn},
    {"phase", &Parameters::phase},
    {"luminosity_distance", &Parameters::luminosity_distance},
    {"ra", &Parameters::ra},
    {"dec", &Parameters::dec},
    {"psi", &Parameters::psi},
    {"geocent_time", &Parameters::geocent_time},
}};

// Those on which the polarisations depend.
inline constexpr auto waveform_fields = std::span(parameter_fields).first<11>();

double chirp_mass(const Parameters& source);
double mass_ratio(const Parameters& source);  // mass_2 / mass_1.
double chi_eff(const Parameters& source);
double chi_p(const Parameters& source);
void set_masses(Parameters& source, double chirp_mass, double mass_ratio);

// Seconds from the wave's passing `frequency` until the merger, to second post-Newtonian order.
double chirp_time(const Parameters& source, double frequency);

// Whether a spin has a part in the orbital plane, beyond that of a tilt of pi typed as 3.1416.
bool is_precessing(const Parameters& source);

// The spins in LAL's source frame: z is along L, and the line of sight is at the polar angle `iota` and the
// azimuth pi/2 - phase.
struct CartesianSpins {
  double iota = 0;
  std::array<double, 3> spin_1{};
  std::array<double, 3> spin_2{};
};

CartesianSpins cartesian_spins(const Parameters& source, double reference_frequency);

}  // namespace orrery::physics::gw
