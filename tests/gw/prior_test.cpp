#include <numbers>

#include <orrery/ml/inference/importance.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "gw/coordinates.hpp"
#include "gw/figures.hpp"
#include "support.hpp"

using app::gw::SourcePrior;
using std::numbers::pi;

namespace {

SourcePrior parse(const std::string& changes) {
  return SourcePrior::parse(prior_text(changes), "my.prior", trigger);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(priors)

BOOST_AUTO_TEST_CASE(files_are_read_as_people_write_them) {
  const SourcePrior prior = parse(
      "\xEF\xBB\xBF# A comment = Uniform(\r\n\r\n"
      "theta_jn = bilby.core.prior.analytical.Sine(name='theta_jn', latex_label='$\\\\theta_{JN}$, (#1)', "
      "unit=None)  # why\r\n"
      "psi = Uniform(minimum=-numpy.pi / 2**2, maximum=(1 + .5e0) * np.pi/2, latex_label=r\"$\\psi$\", "
      "boundary=\"periodic\",)\n"
      "luminosity_distance = PowerLaw(2, 50,\n    2000,  # Mpc\n    'luminosity_distance', unit='Mpc')\n"
      "a_1 = 0.25\n"
      "a_2 = DeltaFunction(peak=0)\n"
      "dec = -np.pi / 4\n"
      "  mass_2=Constraint(name='mass_2', minimum=10, maximum=np.inf)");
  BOOST_TEST((prior["psi"].minimum() == -pi / 4 && prior["psi"].maximum() == 0.75 * pi));
  BOOST_TEST(std::abs(prior["luminosity_distance"].density(200) / prior["luminosity_distance"].density(100) -
                      4) < 1e-12);
  BOOST_TEST(
      (prior["geocent_time"].minimum() == trigger - 0.1 && prior["geocent_time"].maximum() == trigger + 0.1));
  RandomStream random;
  for (int draw = 0; draw < 200; ++draw) {
    const Parameters source = prior.draw(random);
    BOOST_TEST((source.mass_2 >= 10 && source.a_1 == 0.25 && source.a_2 == 0 && source.dec == -pi / 4));
  }

  std::string canonical;
  for (const auto& [name, text] : prior.description().members())
    canonical += name + " = " + text.text() + "\n";
  BOOST_TEST((SourcePrior::parse(canonical, "again", trigger).description() == prior.description()));
}

BOOST_AUTO_TEST_CASE(anything_else_is_refused_by_name_and_line) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"a_1 = Gaussian(mu=0, sigma=1)", "a_1: the prior Gaussian is not supported"},
           {"a_1 = Interped(xx=np.array([0, 1]), yy=[1, 2])", "a_1: the prior Interped is not supported"},
           {"chi_1 = AlignedSpin(a_prior=Uniform(0, 0.99))", "chi_1: this is not a parameter"},
           {"mass_1 = 30", "mass_1: this is not a parameter"},
           {"a_1 = Uniform(0, 1.5)", "a_1: it reaches 1.5"},
           {"a_1 = Uniform(0.5, 0.1)", "a_1: the minimum 0.5 must be below"},
           {"a_1 = Uniform(minimum=0)", "a_1: Uniform needs a maximum"},
           {"a_1 = Uniform(0, 0,5)", "a_1: Uniform is given too many numbers"},
           {"a_1 = Uniform(0, 1, colour=2)", "a_1: Uniform takes no argument colour"},
           {"a_1 = Uniform(0, top)", "a_1: its maximum must be a number"},
           {"a_1 = Uniform(0, 1", "a_1: expected a comma or )"},
           {"a_1 = " + std::string(99, '('), "a_1: brackets are nested"},
           {"a_1 0.3", "expected NAME = PRIOR"},
           {"a_1 = UniformSourceFrame(0, 1)", "a_1: UniformSourceFrame is a prior for luminosity_distance"},
           {"luminosity_distance = UniformSourceFrame(1, 9, cosmology='Planck18')",
            "luminosity_distance: the cosmology Planck18"},
           {"luminosity_distance = Uniform(1, 9, unit='Gpc')", "luminosity_distance: the unit Gpc"},
           {"redshift = Constraint(0, 1)", "redshift: a Constraint is supported only on"}}) {
    CHECK_THROWS_WITH(parse("# first\n" + line), "my.prior, line 2: " + cause);
  }
  CHECK_THROWS_WITH(parse("psi = 0\npsi = 1"), "line 2: psi: it is given a second time");
  CHECK_THROWS_WITH(SourcePrior::parse("psi = 0", "my.prior", trigger),
                    "no prior or fixed value for mass_1, mass_2, a_1");
}

BOOST_AUTO_TEST_CASE(densities_match_bilby) {
  const io::Table table = io::read_table(fixture("priors.csv"), {"distance"});
  for (const std::string kind :
       {"UniformSourceFrame", "UniformComovingVolume", "UniformInComponentsMassRatio"}) {
    const bool is_ratio = kind.ends_with("Ratio");
    const SourcePrior prior = parse(is_ratio ? "" : "luminosity_distance = " + kind + "(100, 10000)");
    for (Index row = 0; row < table.rows(); ++row) {
      const double x = table.numbers(is_ratio ? "mass_ratio" : "distance")[row];
      BOOST_TEST(
          prior[is_ratio ? "mass_ratio" : "luminosity_distance"].density(x) == table.numbers(kind)[row],
          boost::test_tools::tolerance(1e-3));
    }
  }
}

// This checks every Jacobian: points of the cube, weighted by their density, must be draws from the prior.
BOOST_AUTO_TEST_CASE(the_sampler_s_coordinates_carry_the_prior) {
  const Conditioning conditioning{.trigger = trigger, .duration = 4, .f_max = 100};
  Observation observation{conditioning, conditioning.grid()};
  for (const char* name : {"H1", "V1"})
    observation.segments.push_back(
        condition(detector(name), simulated_noise(name, 8, 256), design_psd(), conditioning));
  const Likelihood likelihood(observation, make_waveform("IMRPhenomPv2"));
  const FrequencyGrid ends({30, 90});

  for (const char* changes : {"mass_1 = Constraint(10, 80)\na_2 = PowerLaw(1, 0, 0.5)\ndec = Uniform(-pi / "
                              "2, pi / 2)\nra = Uniform(-pi, pi)",
                              "mass_1 = Uniform(20, 80)\nmass_2 = PowerLaw(-1, 10, 50)\ntilt_1 = Sine(0, "
                              "1)\nra = Uniform(1, 2)\nphase = Uniform(0, 1)"}) {
    const SourcePrior prior = parse(changes);
    app::gw::Coordinates coordinates(prior, likelihood);
    coordinates.align({.band = {30, 90}});
    RandomStream random;
    std::vector<Parameters> placed;
    std::vector<double> log_weights;
    std::vector<double> point(coordinates.dimensions());
    for (int draw = 0; draw < 300000; ++draw) {
      std::ranges::generate(point, [&] { return random.uniform(); });
      auto place = coordinates.place_binary(point);
      if (place.density > 0)
        coordinates.place_in_sky(point, likelihood.waveform()(place.source, ends), ends, place);
      coordinates.unfold(place.source, random);
      placed.push_back(place.source);
      log_weights.push_back(std::log(place.density));
    }
    const inference::Evidence total = inference::summarise_weights(log_weights).evidence;
    BOOST_TEST(std::abs(total.log_value) < 4 * std::hypot(total.error, 0.005));

    std::vector<Parameters> weighted;
    std::vector<Parameters> direct;
    for (const Index row : inference::resample(log_weights, 10000, random)) {
      weighted.push_back(placed[row]);
      direct.push_back(prior.draw(random));
    }
    const io::Table ours = app::gw::to_table(weighted);
    const io::Table theirs = app::gw::to_table(direct);
    for (const char* name : {"mass_1", "mass_ratio", "a_1", "a_2", "tilt_1", "tilt_2", "chi_eff", "chi_p",
                             "theta_jn", "ra", "dec", "psi", "geocent_time"})
      BOOST_TEST(inference::jensen_shannon(ours.numbers(name), theirs.numbers(name)) < 0.003, name);
  }
}

BOOST_AUTO_TEST_CASE(the_sky_area_of_a_round_blob_is_known) {
  for (const double degrees : {0.2, 5.0}) {
    RandomStream random;
    std::vector<double> ra(8000);
    std::vector<double> dec(ra.size());
    for (std::size_t row = 0; row < ra.size(); ++row) {
      dec[row] = 0.7 + degrees * pi / 180 * random.normal();
      ra[row] = std::fmod(2 * pi + degrees * pi / 180 * random.normal() / std::cos(dec[row]), 2 * pi);
    }
    std::array<app::gw::NamedPosterior, 1> blob{};
    blob[0].table.add("ra", ra).add("dec", dec);
    BOOST_TEST(app::gw::sky_map(blob).areas[0] == 2 * pi * std::log(10) * degrees * degrees,
               boost::test_tools::tolerance(0.1));
  }
}

BOOST_AUTO_TEST_SUITE_END()
