#include <numbers>

#include <fmt/core.h>

#include <orrery/physics/gw/cosmology.hpp>

#include "gw/source_prior.hpp"
#include "support.hpp"

BOOST_AUTO_TEST_SUITE(waveforms)

BOOST_AUTO_TEST_CASE(both_models_match_lal_on_any_grid) {
  for (const std::string approximant : {"IMRPhenomD", "IMRPhenomPv2"}) {
    const auto model = make_waveform(approximant, 30);
    const auto [table, sources] =
        app::gw::read_sources(fixture(approximant + ".csv"), waveform_fields, *model);
    for (const FrequencyGrid& grid :
         {FrequencyGrid::uniform(16, 512, 0.25), FrequencyGrid({16, 45, 130, 300})}) {
      for (Index row = 0; row < table.rows(); ++row) {
        const Polarisations wave = (*model)(sources[row], grid);
        for (const int f : {16, 45, 130, 300}) {
          const auto expected = [&](const char* name) {
            return std::complex(table.numbers(fmt::format("{}_real_{}", name, f))[row],
                                table.numbers(fmt::format("{}_imag_{}", name, f))[row]);
          };
          const double error = std::abs(wave.plus(grid.bin_of(f)) - expected("plus")) +
                               std::abs(wave.cross(grid.bin_of(f)) - expected("cross"));
          BOOST_TEST(error <= 2e-4 * (std::abs(expected("plus")) + std::abs(expected("cross"))),
                     table.where(row) << " at " << f << " Hz");
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(phase_distance_and_mass_enter_as_theory_says) {
  const auto prior = app::gw::SourcePrior::read({}, trigger);
  const FrequencyGrid grid({20, 33, 70, 150});
  const FrequencyGrid halved({10, 16.5, 35, 75});
  RandomStream random;
  for (int draw = 0; draw < 100; ++draw) {
    const Parameters source = prior.draw(random);
    Parameters other = source;
    other.phase += 0.4;
    other.mass_1 *= 2;
    other.mass_2 *= 2;
    other.luminosity_distance *= 8;
    const Polarisations wave = (*make_waveform("IMRPhenomPv2", 20))(source, grid);
    const Polarisations scaled = (*make_waveform("IMRPhenomPv2", 10))(other, halved);
    for (Index bin = 0; bin < grid.size(); ++bin)
      BOOST_TEST(std::abs(scaled.cross(bin) - wave.cross(bin) * std::polar(0.5, 0.8)) <
                 1e-8 * std::abs(wave.plus(bin)));
  }
}

BOOST_AUTO_TEST_CASE(a_waveform_ends_at_its_cut_off_and_leaves_nothing_behind) {
  const auto model = make_waveform("imrphenompv2");
  const FrequencyGrid grid = FrequencyGrid::uniform(20, 1024, 1);
  Polarisations wave;
  model->evaluate({10, 10}, grid, wave);
  BOOST_TEST((wave.plus(1003) != 0.0 && wave.plus(1004) == 0.0));
  model->evaluate({50, 50}, grid, wave);  // 0.2 / M is 406.05 Hz.
  BOOST_TEST((wave.plus(385) != 0.0 && wave.plus(386) == 0.0 && wave.plus(1003) == 0.0));
  model->evaluate({5000, 5000}, grid, wave);
  BOOST_TEST((wave.filled == 0 && wave.plus(0) == 0.0));
}

BOOST_AUTO_TEST_CASE(the_chirp_time_is_the_waveform_s_own_delay) {
  const FrequencyGrid grid({19.99, 20.01});
  const Parameters source{10, 7, 0.4, 0.4};
  BOOST_TEST(-group_delay((*make_waveform("IMRPhenomD"))(source, grid), grid, 0, 1) == chirp_time(source, 20),
             boost::test_tools::tolerance(0.03));
}

BOOST_AUTO_TEST_CASE(bad_settings_are_named) {
  CHECK_THROWS_WITH(make_waveform("IMRPhenomXPHM"), "no approximant");
  CHECK_THROWS_WITH((*make_waveform("IMRPhenomD"))(typical_source, FrequencyGrid({20})),
                    "only aligned spins");
  CHECK_THROWS_WITH(FrequencyGrid({20, 10}), "10 follows 20");
  CHECK_THROWS_WITH(FrequencyGrid::uniform(20, 1024, 1e-6), "must hold 2 to");
  CHECK_THROWS_WITH(detector("K1"), "no detector");
}

BOOST_AUTO_TEST_CASE(responses_match_lal) { check_responses(fixture("antenna.csv")); }

BOOST_AUTO_TEST_CASE(redshifts_match_astropy) {
  const io::Table table = io::read_table(fixture("priors.csv"), {"distance"});
  for (Index row = 0; row < table.rows(); ++row)
    BOOST_TEST(std::abs(planck15::redshift(table.numbers("distance")[row]) - table.numbers("redshift")[row]) <
               1e-8);
}

BOOST_AUTO_TEST_SUITE_END()
