#include <fmt/format.h>

#include <orrery/core/io/npy.hpp>
#include <orrery/core/span.hpp>

#include "apps/program.hpp"
#include "support.hpp"

using testing::contains;

namespace {

const std::string h1 = "event/H-H1_SIMULATED-1126259446-32.hdf5";
const std::string l1 = "event/L-L1_SIMULATED-1126259446-32.hdf5";
const std::string strains = " --trigger 1126259462.391 --strain H1=" + h1 + " --strain L1=" + l1;
const std::string likelihood = "gw likelihood --input event/injection.csv --out out.csv ";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(commands, testing::Program)

BOOST_AUTO_TEST_CASE(waveform_writes_rows_by_bins_by_four) {
  io::write_file("in.csv",
                 "chirp_mass;mass_ratio;a_1;a_2;tilt_1;tilt_2;theta_jn;phase;luminosity_distance\n30;0,5;0,3;"
                 "0;0;0;1;2;400\n");
  json("gw waveform --approximant IMRPhenomD --input in.csv --out out.npy");
  const Tensor array = io::load_npy("out.npy");
  BOOST_TEST((array.shape() == Shape{1, 8033, 4}));
  Parameters source{.a_1 = 0.3, .theta_jn = 1, .phase = 2, .luminosity_distance = 400};
  set_masses(source, 30, 0.5);
  const Polarisations wave = (*make_waveform("IMRPhenomD"))(source, FrequencyGrid({21}));
  const auto bin = as_span<double>(array).subspan(32, 4);
  BOOST_TEST(std::abs(std::complex(bin[0], bin[1]) / wave.plus(0) - 1.0) < 1e-9);
  BOOST_TEST(std::abs(std::complex(bin[2], bin[3]) / wave.cross(0) - 1.0) < 1e-9);

  check_refused("gw waveform --input in.csv --out out.npy", "phi_12");
  check_refused(
      "gw waveform --approximant IMRPhenomD --out out.npy --input " + fixture("IMRPhenomPv2.csv").string(),
      "line 2: this approximant takes only aligned");
  io::write_file(
      "in.csv",
      "mass_1,mass_2,a_1,a_2,tilt_1,tilt_2,theta_jn,phase,luminosity_distance\n30,20,1.2,0,0,0,1,2,400\n");
  check_refused("gw waveform --approximant IMRPhenomD --input in.csv --out out.npy",
                "line 2, column a_1: a spin's size");
}

BOOST_AUTO_TEST_CASE(an_injection_without_noise_has_the_likelihood_of_its_snr) {
  const app::Json made = json(
      "gw inject --zero-noise --snr 25 --set chirp_mass=28 --set theta_jn=pi/3 --detectors H1,L1,V1 "
      "--sample-rate 16384 --out event");
  BOOST_TEST(std::abs(json(likelihood + made["data_options"].text())["largest"].number() - 25 * 25 / 2.0) <
             0.1);
  BOOST_TEST(std::abs(io::read_table("out.csv", {"ra"}).numbers("chirp_mass")[0] - 28) < 1e-9);
  check_refused("gw inject --seed 1 --out event", "--force");
  BOOST_TEST(testing::contains(run("gw inject --set chirp_mass=30 --snr 1 --out far").err,
                               "outside the prior's 100 to 1000"));
  check_refused("gw inject --set colour=3 --out other", "colour: this is not one of");
}

BOOST_AUTO_TEST_CASE(psd_writes_the_estimate_that_other_commands_make) {
  json("gw inject --snr 20 --out event");
  BOOST_TEST(json("gw psd --out noise" + strains)["H1"]["seconds"].number() == 24);
  const double estimated = json(likelihood + strains)["largest"].number();
  BOOST_TEST(json(likelihood + strains + " --psd H1=noise/PSD_H1.txt --psd l1=noise/PSD_L1.txt")["largest"]
                 .number() == estimated);
  const double known =
      json(likelihood + strains + " --psd H1=event/PSD_H1.txt --psd L1=event/PSD_L1.txt")["largest"].number();
  BOOST_TEST(std::abs(estimated / known - 1) < 0.1);
}

BOOST_AUTO_TEST_CASE(bad_data_gets_a_message_that_names_the_cause) {
  Psd psd = design_psd();
  for (std::size_t row = 0; row < psd.values.size(); ++row) psd.values[row] *= 1 + psd.frequencies[row] / 200;
  write_psd("shot.txt", psd);
  for (double& value : psd.values) value = std::sqrt(value);
  write_psd("asd.txt", psd);
  json("gw inject --detectors H1,L1 --psd L1=shot.txt --out event");

  const std::string sample = "gw sample --out run ";
  check_refused(sample + "--trigger 1126259462.391 --strain H1=" + l1 + " --strain L1=" + h1,
                "holds the strain of L1, but is given for H1");
  check_refused(sample + strains + " --psd H1=shot.txt --psd L1=event/PSD_H1.txt",
                "are the detectors swapped?");
  check_refused(sample + strains + " --psd H1=asd.txt", "amplitudes (an ASD)");
  check_refused(sample + strains + " --psd V1=shot.txt", "--strain is not");
  check_refused(sample + "--trigger 1187008882 --strain H1=" + h1, "the trigger is outside the file");
  check_refused(sample + "--trigger 1126259462.391 --strain " + h1, "H1=FILE");
  check_refused(sample + strains + " --approximant IMRPhenomD", "only aligned spins");
  io::write_file("other.prior", prior_text("geocent_time = Uniform(1187008882, 1187008883)"));
  check_refused(sample + strains + " --prior other.prior", "is it for another event?");
  Strain strain = read_strain(h1);
  strain.samples[65536] = NAN;
  write_strain(h1, strain, "with a gap");
  check_refused(sample + strains, "a gap (NaN or missing samples) at GPS 1126259462.000");
  BOOST_TEST(!std::filesystem::exists("run"));
}

BOOST_AUTO_TEST_CASE(compare_reads_bilby_s_json_and_derives_what_is_missing) {
  std::vector<double> masses(500);
  std::vector<double> distances(masses.size());
  RandomStream random;
  std::ranges::generate(masses, [&] { return 30 + random.normal(); });
  std::ranges::generate(distances, [&] { return 400 + 50 * random.normal(); });
  io::write_file(
      "it's.json",
      fmt::format(
          R"({{"log_evidence": NaN, "label": "a \" NaN", "x": [-Infinity], "posterior": {{"__dataframe__": true,
      "content": {{"chirp_mass": [{}], "mass_ratio": [{}], "luminosity_distance": [{}], "waveform_approximant": ["IMRPhenomPv2"]}}}}}})",
          fmt::join(masses, ","), fmt::join(std::vector(500, 1), ","), fmt::join(distances, ",")));
  for (double& mass : masses) mass *= std::pow(2, 0.2);
  for (double& distance : distances) distance += 1000;
  io::write_table(
      "ours.csv",
      io::Table().add("mass_1", masses).add("mass_2", masses).add("luminosity_distance", distances));

  const app::Json rows = json("gw compare ours.csv it's.json --out both")["parameters"];
  BOOST_TEST(rows["mass_1"]["divergence"].number() < 1e-4);
  BOOST_TEST(std::abs(rows["chirp_mass"]["first"]["median"].number() - 30) < 0.2);
  BOOST_TEST(rows["luminosity_distance"]["divergence"].number() > 0.5);
  BOOST_TEST(contains(io::read_file("both/corner.svg"), "it's.json"));
  io::write_file("empty.json", "{}");
  check_refused("gw compare ours.csv empty.json", "no posterior in it");
}

BOOST_AUTO_TEST_SUITE_END()
