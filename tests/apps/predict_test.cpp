#include <algorithm>
#include <cmath>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>

#include "program.hpp"
#include "reference_data.hpp"

using namespace orrery;
using app::Json;
using testing::contains;

BOOST_FIXTURE_TEST_SUITE(predict, testing::Program)

BOOST_AUTO_TEST_CASE(one_system_gets_a_verdict_and_a_method) {
  const auto check = [&](const std::string& system, const std::string& verdict, const std::string& method) {
    const std::string line = run("circumbinary predict " + system).out;
    BOOST_TEST((line.starts_with(verdict + " ") && contains(line, "by " + method)), system << ": " << line);
  };
  check("-a 3.142 -e 0.159 -m 0.227", "Stable", "network");  // Kepler-16 b
  check("-a 2.45 -e 0.159 -m 0.227", "Unstable", "network");
  check("-a 3.142 -e 0.159 -m 0.773", "Stable", "network");
  check("-a 2.3 -e 0 -m 0.1", "Stable", "network");  // The corners of the training range.
  check("-a 3.5 -e 0.99 -m 0.5", "Unstable", "network");
  check("-a 1e300 -e 0.3 -m 0.3", "Stable", "rule");
  check("-a=1.5 -e.3 --mu=0.3", "Unstable", "rule");
  check("-a 6 -e 0.995 -m 0.3", "Stable", "simulation");
  // The rule would call this one unstable.
  check("-a 1.25 -e 0 -m 0.0001", "Stable", "simulation");
}

BOOST_AUTO_TEST_CASE(impossible_values_name_their_option) {
  check_refused("circumbinary predict -a 3 -e 1 -m 0.3", "-e is 1");
  check_refused("circumbinary predict -a -3 -e 0.1 -m 0.3", "-a is -3");
  check_refused("circumbinary predict -a nan -e 0.1 -m 0.3", "-a");
  check_refused("circumbinary predict -a 3 -e 0.1 -m 2", "-m is 2");
  check_refused("circumbinary predict -a 3 -e 0.1", "-a, -e and -m");
}

BOOST_AUTO_TEST_CASE(a_table_of_many_pieces_gets_the_answers_of_a_whole_one) {
  // An unnamed column keeps a table in one piece. A few rows need a simulation, with chance in its answer.
  std::string pieces = "e,mu,a,remark\n";
  for (int row = 0; row < 40'000; ++row)
    pieces += fmt::format("{},0.3,{},{:060}\n", row % 1000 == 7 ? 0.995 : 0.2,
                          row % 1000 == 7 ? 4.0 : 2 + row * 5e-5, row);
  io::write_file("pieces.csv", pieces);
  io::write_file("whole.csv", "e,mu,a," + pieces.substr(pieces.find('\n')));
  const Json results = json("circumbinary predict --input pieces.csv --out a.csv");
  BOOST_TEST(results["methods"]["simulation"].number() == 40);
  BOOST_TEST((json("circumbinary predict --input whole.csv --out b.csv")["stable"] == results["stable"]));
  const auto probabilities = [](const char* file) {
    return io::read_table(file, {"e"}).numbers("probability");
  };
  BOOST_TEST(std::ranges::equal(probabilities("a.csv"), probabilities("b.csv"),
                                [](double a, double b) { return std::abs(a - b) < 1e-5; }));
}

BOOST_AUTO_TEST_CASE(a_table_gets_the_answers_of_its_rows) {
  const std::vector<std::array<double, 3>> systems{
      {0.2, 0.3, 9}, {0.2, 0.3, 3.0}, {0.1, 0.0001, 4}, {0.5, 0.2, 3.9}, {0.2, 0.3, 2}};
  std::string text = "e,mu,a,method\n";
  for (const auto [e, mu, a] : systems) text += fmt::format("{},{},{},transit\n", e, mu, a);
  io::write_file("in.csv", text);
  BOOST_TEST(json("circumbinary predict --input in.csv --out out.csv")["methods"].dump() ==
             R"({"network":2,"rule":2,"simulation":1})");
  BOOST_TEST(io::read_file("out.csv").starts_with("e,mu,a,method_input,probability,stable,method\n"));

  const io::Table table = io::read_table("out.csv", {"e"});
  for (Index row = 0; row < table.rows(); ++row) {
    const auto [e, mu, a] = systems[row];
    const Json alone = json(fmt::format("circumbinary predict -a {} -e {} -m {}", a, e, mu));
    BOOST_TEST(std::abs(table.numbers("probability")[row] - alone["probability"].number()) < 1e-5);
    BOOST_TEST(table.text(row, "stable") == (alone["stable"] == Json(true) ? "1" : "0"));
    BOOST_TEST(table.text(row, "method") == alone["method"].text());
  }
}

// On fresh simulations the expected accuracies are 0.97 and 0.895, with a sampling error of 0.003 and 0.006.
BOOST_AUTO_TEST_CASE(the_built_in_model_beats_the_criteria) {
  json("circumbinary simulate --draws 3000 --labels-only --out test.csv");
  const Json scores = json("circumbinary evaluate --input test.csv")["scores"]["all"];
  BOOST_TEST(scores["model"]["accuracy"].number() > 0.96);
  BOOST_TEST(scores["holman_wiegert"]["accuracy"].number() < 0.92);
}

BOOST_AUTO_TEST_CASE(evaluate_counts_as_by_hand) {
  // The rule calls the first three stable and the last two unstable.
  io::write_file("in.csv",
                 "e,mu,a,fraction_stable\n0,0.3,9,1\n0,0.3,9,0.9\n0,0.3,9,0\n0,0.3,1,1\n0,0.3,1,0\n");
  const Json scores = json("circumbinary evaluate --input in.csv")["scores"];
  BOOST_TEST(scores["all"]["model"]["accuracy"].number() == 2.0 / 5);
  BOOST_TEST(scores["all"]["model"]["precision"].number() == 1.0 / 3);
  BOOST_TEST(scores["all"]["model"]["recall"].number() == 1.0 / 2);
  BOOST_TEST(scores["0.2"]["rows"].number() == 0);

  io::write_file("in.csv", "e,mu,a,stable\n0,0.3,9,2\n");
  check_refused("circumbinary evaluate --input in.csv", "line 2, column stable");
  io::write_file("in.csv", "e,mu,a\n0,0.3,9\n");
  check_refused("circumbinary evaluate --input in.csv", "stable");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(published)

BOOST_AUTO_TEST_CASE(the_built_in_model_beats_the_paper_on_its_test_set) {
  const auto labels = testing::reference_file("circumbinary/published_test.csv");
  testing::Program program;
  std::filesystem::create_symlink(labels, "published.csv");
  const Json scores = program.json("circumbinary evaluate --input published.csv")["scores"];
  BOOST_TEST(scores["0.2"]["model"]["accuracy"].number() >= 0.968);
  BOOST_TEST(scores["0.05"]["model"]["accuracy"].number() >= 0.92);
  BOOST_TEST(std::abs(scores["0.05"]["published"]["accuracy"].number() - 0.851) < 0.01);
}

BOOST_AUTO_TEST_SUITE_END()
