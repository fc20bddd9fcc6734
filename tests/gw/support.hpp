#pragma once

#include <cmath>
#include <filesystem>
#include <string>

#include <orrery/core/io/file.hpp>
#include <orrery/physics/gw/injection.hpp>
#include <orrery/physics/gw/likelihood.hpp>

#include "check.hpp"
#include "gw/quantities.hpp"

using namespace orrery;
using namespace orrery::physics::gw;

inline constexpr double trigger = 1126259462.391;

inline const Parameters typical_source{38,  30,  0.5,  0.3, 1.1,  2.0, 0.7,    4.0,
                                       0.6, 1.3, 1500, 1.9, -0.9, 0.8, trigger};

// Made by tests/peers/make_gw_fixtures.py.
inline std::filesystem::path fixture(const std::string& name) {
  return std::filesystem::path(ORRERY_TESTS) / "gw/fixtures" / name;
}

// At design sensitivity, with the trigger in the middle.
inline Strain simulated_noise(const std::string& name, int seconds, int rate, int seed = 0) {
  Strain strain{std::floor(trigger - seconds / 2.0), static_cast<double>(rate),
                std::vector<double>(static_cast<std::size_t>(seconds) * rate), name};
  add_noise(strain, design_psd(), RandomStream(seed).fold(name[0]));
  return strain;
}

// A prior as in bilby's examples, with `changes` in the place of the lines of the same names.
inline std::string prior_text(const std::string& changes = "") {
  std::string text = changes + "\n";
  const bool has_components = text.starts_with("mass_1 = U");
  for (const std::string line :
       {"chirp_mass = bilby.gw.prior.UniformInComponentsChirpMass(name='chirp_mass', minimum=6, maximum=100)",
        "mass_ratio = bilby.gw.prior.UniformInComponentsMassRatio(minimum=0.125, maximum=1)",
        "luminosity_distance = bilby.gw.prior.UniformSourceFrame(minimum=1e2, maximum=1e4)",
        "a_1 = Uniform(0, 0.99)", "a_2 = Uniform(0, 0.99)", "tilt_1 = Sine()", "tilt_2 = Sine()",
        "phi_12 = Uniform(0, 2 * np.pi)", "phi_jl = Uniform(0, 2 * np.pi)", "theta_jn = Sine()",
        "phase = Uniform(0, 2 * np.pi)", "ra = Uniform(0, 2 * np.pi)", "dec = Cosine()",
        "psi = Uniform(0, np.pi)"}) {
    const bool is_replaced =
        ("\n" + changes).find("\n" + line.substr(0, line.find(' ') + 1)) != std::string::npos;
    const bool is_superseded = has_components && line.find("InComponents") != std::string::npos;
    if (!is_replaced && !is_superseded) text += line + "\n";
  }
  return text;
}

inline void check_responses(const std::filesystem::path& path) {
  const io::Table table = io::read_table(path, {"detector"});
  for (Index row = 0; row < table.rows(); ++row) {
    const auto cell = [&](const char* name) { return std::stod(table.text(row, name)); };
    const Response response =
        detector(table.text(row, "detector"))
            .response({cell("ra"), cell("dec"), cell("psi"), sidereal_time(cell("geocent_time"))});
    BOOST_TEST(std::hypot(response.plus - cell("f_plus"), response.cross - cell("f_cross")) < 1e-6,
               table.where(row));
    BOOST_TEST(std::abs(response.delay - cell("time_delay")) < 1e-9, table.where(row));
  }
}
