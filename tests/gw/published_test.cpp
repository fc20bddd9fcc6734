#include <fmt/core.h>

#include <orrery/core/io/npy.hpp>
#include <orrery/core/span.hpp>

#include "apps/program.hpp"
#include "reference_data.hpp"
#include "support.hpp"

namespace {

// The folder is looked up before the working directory changes.
struct Folder {
  std::string gw = testing::reference_file("gw").string() + "/";
  std::string strains = " --trigger 1126259462.391 --strain H1=" + gw +
                        "H-H1_LOSC_4_V2-1126259446-32.hdf5 --strain L1=" + gw +
                        "L-L1_LOSC_4_V2-1126259446-32.hdf5";
  std::string data = strains + " --psd H1=" + gw + "PSD_H1.txt --psd L1=" + gw + "PSD_L1.txt";
};

struct Published : Folder, testing::Program {};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(published, Published)

BOOST_AUTO_TEST_CASE(responses_match_bilby) { check_responses(gw + "antenna.csv"); }

BOOST_AUTO_TEST_CASE(every_waveform_matches_lal) {
  for (const std::string approximant : {"IMRPhenomD", "IMRPhenomPv2"}) {
    const std::string prefix = gw + approximant;
    json(
        fmt::format("gw waveform --out out.npy --approximant {} --input {}_params.csv", approximant, prefix));
    const Tensor ours = io::load_npy("out.npy");
    const Tensor theirs = io::load_npy(prefix + "_hphc.npy");
    const auto all = as_span<double>(ours);
    const auto every_eighth = as_span<double>(theirs);
    double worst = 0;
    for (Index row = 0; row < theirs.shape()[0]; ++row) {
      double error = 0;
      double norm = 0;
      for (Index entry = 0; entry < 4020; ++entry) {
        const double expected = every_eighth[row * 4020 + entry];
        error += std::pow(all[(row * 8033 + entry / 4 * 8) * 4 + entry % 4] - expected, 2);
        norm += expected * expected;
      }
      BOOST_TEST(std::sqrt(error / norm) <= 2e-4, approximant << ", row " << row);
      worst = std::max(worst, std::sqrt(error / norm));
    }
    BOOST_TEST_MESSAGE(approximant << ": the largest relative error is " << worst);
  }
}

BOOST_AUTO_TEST_CASE(the_likelihood_of_gw150914_matches_bilby) {
  json("gw likelihood --out out.csv --input " + gw + "GW150914_likelihood.csv" + data);
  const io::Table table = io::read_table("out.csv", {"ra"});
  const std::vector<double> ours = table.numbers("log_likelihood_ratio");
  const std::vector<double> theirs = table.numbers("log_likelihood_ratio_input");
  double worst = 0;
  for (Index row = 0; row < table.rows(); ++row) {
    BOOST_TEST(std::abs(ours[row] - theirs[row]) <= 0.02 + 2e-4 * std::abs(theirs[row]), table.where(row));
    worst = std::max(worst, std::abs(ours[row] - theirs[row]));
  }
  BOOST_TEST_MESSAGE("The largest error in ln L is " << worst);
}

BOOST_AUTO_TEST_CASE(the_posterior_of_gw150914_matches_the_reference) {
  const app::Json results = json("gw sample --samples 5000 --out run" + data);
  BOOST_TEST(std::abs(results["log_bayes_factor"].number() - 255.96) < 0.2);
  BOOST_TEST(results["warnings"].dump() == "[]");
  BOOST_TEST(json("gw compare run " + gw + "GW150914_posterior.csv")["largest_divergence"].number() <= 0.002);
  const std::vector<double> inclinations = io::read_table("run/posterior.csv", {"ra"}).numbers("theta_jn");
  const auto face_on = static_cast<double>(
      std::ranges::count_if(inclinations, [](double angle) { return std::cos(angle) > 0; }));
  BOOST_TEST(std::abs(face_on / static_cast<double>(inclinations.size()) - 0.09) < 0.02);
}

BOOST_AUTO_TEST_CASE(the_noise_of_a_32_second_file_gives_nearly_the_same_posterior) {
  BOOST_TEST(json("gw sample --samples 2000 --out run" + strains)["warnings"].dump() == "[]");
  const app::Json rows = json("gw compare run " + gw + "GW150914_posterior.csv")["parameters"];
  for (const char* name : {"chirp_mass", "mass_ratio", "chi_eff", "luminosity_distance"})
    BOOST_TEST(rows[name]["divergence"].number() < 0.03, name);
}

BOOST_AUTO_TEST_SUITE_END()
