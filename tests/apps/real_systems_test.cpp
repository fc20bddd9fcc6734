// Eccentric and inclined planets, real units, uncertainties and maps.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>
#include <orrery/physics/survival.hpp>

#include "program.hpp"
#include "reference_data.hpp"

using namespace orrery;
using app::Json;
using testing::contains;

namespace {

std::vector<double> column(const std::string& file, const std::string& name) {
  return io::read_table(file, {name}).numbers(name);
}

template <class Function>
double mean_of(const std::vector<double>& values, Function function) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{}, function) /
         static_cast<double>(values.size());
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(real_systems, testing::Program)

// Kepler-16, from Doyle et al. 2011: the periods are 41.079 and 228.776 days.
BOOST_AUTO_TEST_CASE(lengths_and_periods_describe_the_same_system) {
  const std::string stars = "circumbinary predict -e 0.159 --m-a 0.6897 --m-b 0.20255 ";
  const Json lengths = json(stars + "--a-bin 0.22431 --a-p 0.7048");
  BOOST_TEST(std::abs(lengths["mu"].number() - 0.2270) < 1e-4);
  BOOST_TEST(std::abs(lengths["p_bin"].number() - 41.079) < 0.01);
  BOOST_TEST(std::abs(lengths["p_p"].number() - 228.776) < 0.1);
  for (const char* other :
       {"--p-bin 41.079 --p-p 228.776", "--p-bin 41.079 --a-p 0.7048", "--a-bin 0.22431 --p-p 228.776"})
    BOOST_TEST(std::abs(json(stars + other)["a"].number() - 0.7048 / 0.22431) < 1e-3, other);

  check_refused(stars + "--a-bin 0.22431 --a-p 0.7048 -a 0.7048",
                "-a is 0.7048, but the other values make it 3.142");
  check_refused(stars + "--a-bin -1 --a-p 0.7", "--a-bin is -1");
  check_refused("circumbinary predict -e 0.1 -m 0.3 --p-bin 41 --a-p 0.7", "a is missing");
  check_refused("circumbinary predict -e 0.1 -m 0.3 -a 4 --years 100", "--years needs the binary's period");
}

BOOST_AUTO_TEST_CASE(each_row_is_integrated_with_its_own_elements_and_horizon) {
  io::write_file(
      "in.csv",
      "m_a,m_b,e_bin,a_bin,a_p,p_p,e_p,inclination\n0.3,0.7,0.4,1,3.6,,0.3,50\n3,1,0.1,1,,730.5138,0,170\n");
  json("circumbinary simulate --input in.csv --years 300 --phases 200 --seed 5 --out out.csv");
  const std::vector<std::int64_t> periods{300, 600};
  BOOST_TEST(column("out.csv", "periods") == (std::vector<double>{300, 600}));
  const std::vector<physics::Circumbinary> systems{{0.4, 0.3, 3.6, 0.3, 50},
                                                   {0.1, 0.25, std::cbrt(16.0), 0, 170}};
  const std::vector<int> survivors =
      physics::count_survivors(systems, {200, 5}, {.periods_of_each = periods});
  BOOST_TEST((survivors[0] > 10 && survivors[0] < 190), survivors[0]);
  BOOST_TEST(column("out.csv", "fraction_stable") ==
             (std::vector{survivors[0] / 200.0, survivors[1] / 200.0}));

  json("circumbinary simulate -e 0 -m 0.3 -a 4 --planet-periods 10 --out out.csv");
  BOOST_TEST(column("out.csv", "periods") == std::vector{80.0});
  check_refused("circumbinary simulate --input in.csv --years 1e10 --out out.csv", "in.csv, line 2");
  check_refused("circumbinary simulate --input in.csv -i 5 --out out.csv", "-i gives this too");
}

BOOST_AUTO_TEST_CASE(draws_follow_their_distributions) {
  json(
      "circumbinary simulate --draws 10000 --periods 1 --phases 1 --out out.csv -e normal:0:0.1 --mu "
      "loguniform:0.001:0.1 --e-planet beta:1:4 -i isotropic -a 20+2-1");
  const auto check = [](const char* name, double (*function)(double), double expected, double spread) {
    BOOST_TEST(std::abs(mean_of(column("out.csv", name), function) - expected) < 4 * spread / 100, name);
  };
  const auto itself = [](double x) { return x; };
  check("e", itself, 0.0798, 0.06);  // Half of a normal, since an eccentricity is not negative.
  check("mu", [](double x) { return std::log10(x); }, -2, 0.58);
  check("e_planet", itself, 0.2, 0.16);
  check("inclination", [](double x) { return x < 60 ? 1.0 : 0.0; }, 0.25, 0.43);
  check("a", itself, 20.399, 1.5);
  check_refused("circumbinary simulate --draws 5 -e uniform:0.5:0.1 --out out.csv",
                "-e is \"uniform:0.5:0.1\"");
}

BOOST_AUTO_TEST_CASE(draws_take_observed_binaries) {
  io::write_file("stars.csv", "name,m_a,m_b,p_bin,e_bin,a_p\nA,1,1,10,0.1,5\nB,3,1,20,0.2,5\n");
  json(
      "circumbinary simulate --draws 400 --binaries stars.csv --p-p uniform:100:200 --periods 1 --out "
      "out.csv");
  const std::vector<double> e = column("out.csv", "e"), mu = column("out.csv", "mu"),
                            a = column("out.csv", "a");
  const std::vector<double> days = column("out.csv", "p_p");
  BOOST_TEST(std::abs(std::ranges::count(e, 0.1) - 200) < 40);
  for (std::size_t row = 0; row < e.size(); ++row)
    BOOST_TEST((mu[row] == (e[row] == 0.1 ? 0.5 : 0.25) &&
                std::abs(100 * e[row] * std::pow(a[row], 1.5) - days[row]) < 1e-9));
}

BOOST_AUTO_TEST_CASE(a_table_of_many_pieces_keeps_its_rows_in_order) {
  const std::string options = " --periods 20 --phases 2 --out ";
  json("circumbinary simulate --draws 60000 --envelope 0.5" + options + "drawn.csv");
  BOOST_TEST_REQUIRE(std::filesystem::file_size("drawn.csv") > 3 * io::mebibyte);
  json("circumbinary simulate --input drawn.csv" + options + "again.csv");
  BOOST_TEST((column("again.csv", "fraction_stable") == column("again.csv", "fraction_stable_input")));
  BOOST_TEST((column("again.csv", "a") == column("drawn.csv", "a")));
}

// The expected errors are 0.155 and 0.205 of the systems, and their difference is known here to 0.01.
// Sampling alone leaves a gap of 0.02 in the calibration.
BOOST_AUTO_TEST_CASE(the_second_classifier_beats_the_refitted_polynomial) {
  json(
      "circumbinary simulate --draws 1500 --mu loguniform:0.001:0.5 --e-planet uniform:0:0.9 -i "
      "uniform:0:180 "
      "--labels-only --out test.csv");
  const Json result = json("circumbinary evaluate --input test.csv");
  BOOST_TEST(result["methods"]["network"].number() == 1500);
  const auto errors = [&](const char* name) {
    return 1 - result["scores"]["all"][name]["accuracy"].number();
  };
  BOOST_TEST(errors("model") < errors("georgakarakos_refitted") - 0.01);
  BOOST_TEST(result["calibration"]["mean_gap"].number() < 0.05);
}

BOOST_AUTO_TEST_CASE(predict_simulates_what_no_model_covers) {
  const std::string binary = "circumbinary predict -e 0.3 -m 0.3 ";
  const auto method = [&](const std::string& rest) { return json(binary + rest)["method"].text(); };
  BOOST_TEST(method("-a 5 --e-planet 0.3 -i 40") == "network");
  BOOST_TEST(method("-a 50 --e-planet 0.3 -i 40") == "rule");
  BOOST_TEST(method("-a 100 --e-planet 0.95") == "simulation");
  BOOST_TEST(method("-a 5 --e-planet 0.3 --periods 100") == "simulation");
  BOOST_TEST(contains(run(binary + "-a 5 --planet-periods 20").out, "of lasting 20 planet periods"));
}

BOOST_AUTO_TEST_CASE(the_critical_axis_parts_stable_from_unstable) {
  for (const std::string system : {"-e 0.16 -m 0.23", "-e 0.3 -m 0.1 --e-planet 0.4 -i 30"}) {
    const double critical = json("circumbinary predict --critical " + system)["a_critical"].number();
    const auto probability = [&](double factor) {
      return json(fmt::format("circumbinary predict {} -a {}", system, factor * critical))["probability"]
          .number();
    };
    BOOST_TEST((probability(0.999) < 0.5 && probability(1.001) > 0.5), system);
    json(fmt::format("circumbinary simulate {} -a {} --phases 100 --out out.csv", system, 1.1 * critical));
    BOOST_TEST(column("out.csv", "fraction_stable")[0] > 0.97);
    json(fmt::format("circumbinary simulate {} -a {} --phases 100 --out out.csv", system, 0.75 * critical));
    BOOST_TEST(column("out.csv", "fraction_stable")[0] < 0.8);
  }
}

BOOST_AUTO_TEST_CASE(errors_and_samples_give_the_chance_of_lying_beyond_the_boundary) {
  // The boundary is sharp on this scale, and one sigma below the value.
  const double critical = json("circumbinary predict --critical -e 0 -m 0.3")["a_critical"].number();
  const std::string options = fmt::format("circumbinary predict -e 0 -m 0.3 -a {}+-0.5", critical + 0.5);
  BOOST_TEST(std::abs(json(options)["probability"].number() - 0.841) < 0.04);

  io::write_file("in.csv", fmt::format("e,mu,a,a_err\n0,0.3,{},0.5\n0,0.3,5,\n", critical + 0.5));
  json("circumbinary predict --input in.csv --out out.csv");
  BOOST_TEST(column("out.csv", "probability") == (std::vector{json(options)["probability"].number(), 1.0}));

  io::write_file("samples.csv", "e,a,weight\n0,5,3\n0,1.5,1\n");
  BOOST_TEST(json("circumbinary predict --posterior samples.csv -m 0.3")["probability"].number() == 0.75);
}

BOOST_AUTO_TEST_CASE(a_predicted_map_matches_a_simulated_one_and_marks_the_planet) {
  io::write_file("in.csv", "name,m_a,m_b,a_bin,e_bin,a_p\nother,1,1,1,0,9\n<b>'x,0.7,0.3,0.2,0.2,0.8\n");
  const std::string command =
      "circumbinary map --input in.csv --row 2 -x inclination -y a_p:0.4:1:log --size 14 ";
  json(command + "--out simulated");
  json(command + "--method predict --out predicted");
  const std::vector<double> truth = column("simulated/map.csv", "stable");
  const int agreeing =
      std::inner_product(truth.begin(), truth.end(), column("predicted/map.csv", "stable").begin(), 0,
                         std::plus{}, std::equal_to{});
  BOOST_TEST((agreeing > 0.8 * 196 && truth.front() == 0 && truth.back() == 1), agreeing);
  BOOST_TEST(std::abs(column("simulated/map.csv", "a")[0] - 2 * std::pow(2.5, 0.5 / 14)) < 1e-12);
  const std::string picture = io::read_file("simulated/map.svg");
  for (const char* text : {"&lt;b>'x", "Holman-Wiegert", "Quarles", "Georgakarakos, outer", "5:1"})
    BOOST_TEST(contains(picture, text), text);

  check_refused(command + "--periods 10 --out simulated", "periods was 10000");
  check_refused("circumbinary map -x e:0:1.5 --out bad", "in a corner of the map, e is");
  check_refused("circumbinary map -e 0 -m 0.3 -x a -y p_p --out bad", "change the same thing");
  check_refused("circumbinary map -x e -y mu --out bad", "-a is missing");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(published)

BOOST_AUTO_TEST_CASE(the_known_planets_are_stable) {
  const auto planets = testing::reference_file("circumbinary/known_planets.csv");
  testing::Program program;
  std::filesystem::create_symlink(planets, "known.csv");
  for (const std::string command : {"predict", "simulate"})
    BOOST_TEST(
        program.json("circumbinary " + command + " --input known.csv --out out.csv")["stable"].number() ==
        12);
}

BOOST_AUTO_TEST_SUITE_END()
