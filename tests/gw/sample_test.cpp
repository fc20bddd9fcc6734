#include <fmt/format.h>

#include <orrery/ml/inference/importance.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "apps/program.hpp"
#include "gw/source_prior.hpp"
#include "support.hpp"

using testing::contains;

namespace {

// Few parameters are free, so that a run takes a moment.
const std::string aligned = "a_1 = 0\na_2 = 0\ntilt_1 = 0\ntilt_2 = 0\nphi_12 = 0\nphi_jl = 0\n";

struct Sampling : testing::Program {
  // Returns the command that analyses it.
  std::string inject(const std::string& source, const std::string& changes) {
    io::write_file("my.prior", prior_text(changes));
    return "gw sample --samples 2000 --prior my.prior " +
           json("gw inject --force --out event --prior my.prior " + source)["data_options"].text();
  }

  void check_recovered(const app::Json& results) {
    BOOST_TEST(results["diagnostics"]["converged"].dump() == "true");
    BOOST_TEST(results["effective_samples"].number() >= 2000);
    const io::Table truth = io::read_table("event/injection.csv", {"ra"});
    const io::Table posterior = io::read_table("run/posterior.csv", {"ra"});
    for (const char* name :
         {"chirp_mass", "mass_ratio", "chi_eff", "luminosity_distance", "theta_jn", "dec", "geocent_time"}) {
      const auto range = inference::quantiles(posterior.numbers(name), {0.001, 0.999});
      BOOST_TEST((range[0] <= truth.numbers(name)[0] && truth.numbers(name)[0] <= range[1]), name);
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sample, Sampling)

// A weak signal and a narrow prior, so that plain draws from the prior, weighted by the exact likelihood,
// give the answer with no search, coordinates, heterodyning or marginalisation.
BOOST_AUTO_TEST_CASE(the_posterior_and_evidence_match_brute_force) {
  const std::string changes =
      "chirp_mass = Uniform(50, 60)\nluminosity_distance = Uniform(5000, 12000)\n"
      "geocent_time = Uniform(1126259462.38, 1126259462.40)\ndec = Cosine(-1.3, -1.1)\nra = Uniform(1.5, "
      "2.5)";
  const std::string segment = " --duration 2 --post-trigger 0.5 --f-max 200";
  const app::Json results = json(inject("--snr 4.5", changes) + segment + " --out run");

  const Conditioning conditioning{
      .trigger = results["settings"]["trigger"].number(), .duration = 2, .post_trigger = 0.5, .f_max = 200};
  Observation observation{conditioning, conditioning.grid()};
  for (const std::string name : {"H1", "L1"}) {
    const Strain strain = read_strain(fmt::format("event/{}-{}_SIMULATED-1126259446-32.hdf5", name[0], name));
    observation.segments.push_back(condition(detector(name), strain, design_psd(), conditioning));
  }
  const Likelihood exact(observation, make_waveform("IMRPhenomPv2"));
  const auto prior = app::gw::SourcePrior::read("my.prior", trigger);
  RandomStream random;
  std::vector<Parameters> draws(400000);
  std::ranges::generate(draws, [&] { return prior.draw(random); });
  std::vector<double> log_weights(draws.size());
  std::ranges::transform(draws, log_weights.begin(),
                         [&](const Parameters& source) { return exact.log_likelihood_ratio(source); });
  const inference::WeightSummary weights = inference::summarise_weights(log_weights);
  BOOST_TEST_REQUIRE(weights.effective_samples > 1000);
  BOOST_TEST(std::abs(results["log_bayes_factor"].number() - weights.evidence.log_value) < 0.1);

  std::vector<Parameters> expected;
  for (const Index row : inference::resample(log_weights, 10000, random)) expected.push_back(draws[row]);
  const io::Table reference = app::gw::to_table(expected);
  const auto [posterior, sources] =
      app::gw::read_sources("run/posterior.csv", parameter_fields, exact.waveform());
  for (const std::string& name : reference.names())
    BOOST_TEST(inference::jensen_shannon(posterior.numbers(name), reference.numbers(name)) < 0.012, name);
  BOOST_TEST(std::abs(posterior.numbers("log_likelihood_ratio")[7] - exact.log_likelihood_ratio(sources[7])) <
             1e-6);
}

BOOST_AUTO_TEST_CASE(a_light_loud_binary_is_found_by_three_detectors) {
  const std::string command =
      inject("--set chirp_mass=8 --snr 60 --detectors H1,L1,V1", aligned + "chirp_mass = Uniform(7, 40)");
  const app::Json results = json(command + " --f-min 25 --f-max 512 --out run");
  check_recovered(results);
  BOOST_TEST(results["sky_area_90"].number() < 10);
  BOOST_TEST(results["warnings"].dump() == "[]");
  for (const char* figure : {"corner", "sky_map", "whitened_strain"})
    BOOST_TEST(std::filesystem::exists(fmt::format("run/{}.svg", figure)));
  BOOST_TEST(json("gw compare run run/bilby_result.json")["largest_divergence"].number() == 0);
}

BOOST_AUTO_TEST_CASE(a_heavy_faint_binary_is_found_by_one_detector_in_estimated_noise) {
  const std::string command =
      inject("--set chirp_mass=70 --snr 8 --detectors L1", "luminosity_distance = PowerLaw(2, 0, 20000)");
  const std::size_t psd = command.find("--psd");
  check_recovered(
      json(command.substr(0, psd) + command.substr(command.find("--trigger")) + " --duration 4 --out run"));
}

BOOST_AUTO_TEST_CASE(piles_long_signals_and_early_stops_are_reported) {
  const std::string command = inject(
      "--set chirp_mass=12 --set luminosity_distance=900 --set theta_jn=0 --approximant IMRPhenomD",
      aligned + "chirp_mass = Uniform(12, 20)\nluminosity_distance = Uniform(100, 800)\nra = 2\ndec = -1.2");
  const testing::Finished finished =
      run(command + " --approximant IMRPhenomD --duration 4 --max-moves 5 --out run");
  BOOST_TEST(finished.status == 0);
  for (const char* warning : {"lower bound on chirp_mass, 12", "upper bound on luminosity_distance, 800",
                              "longer than the segment", "--duration 8", "raise --max-moves"})
    BOOST_TEST((contains(finished.err, warning) && contains(io::read_file("run/report.html"), warning)),
               warning << " in " << finished.err);
}

BOOST_AUTO_TEST_CASE(a_killed_run_continues_to_the_same_samples_on_any_threads) {
  const std::string command =
      inject("--set chirp_mass=40 --snr 12", aligned + "chirp_mass = Uniform(30, 50)") +
      " --duration 4 --f-max 256";
  json(command + " --out whole --threads 1");
  start_and_freeze(command + " --out broken", "broken/orrery.partial");
  kill_frozen();
  check_refused(command + " --out broken --seed 1", "seed");
  json(command + " --out broken");
  BOOST_TEST((io::read_file("whole/posterior.csv") == io::read_file("broken/posterior.csv")));
  BOOST_TEST(contains(run(command + " --out broken").err, "already holds this run"));
}

BOOST_AUTO_TEST_SUITE_END()
