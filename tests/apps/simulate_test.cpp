#include <cmath>

#include <boost/test/unit_test.hpp>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>
#include <orrery/physics/stability_criteria.hpp>

#include "program.hpp"

using namespace orrery;
using testing::contains;
namespace fs = std::filesystem;

BOOST_FIXTURE_TEST_SUITE(simulate, testing::Program)

BOOST_AUTO_TEST_CASE(a_table_keeps_its_rows_and_columns) {
  io::write_file("in.csv", "name,A,e,mu,stable,e_planet\nwide,6.0,0.2,0.3,yes,0\nclose,1.8,0.2,0.3,no,0\n");
  BOOST_TEST(json("circumbinary simulate --input in.csv --out out.csv")["stable"].number() == 1);
  BOOST_TEST(io::read_file("out.csv") ==
             "name,A,e,mu,stable_input,e_planet,fraction_stable,stable\nwide,6.0,0.2,0.3,yes,0,1,1\nclose,1."
             "8,0.2,0.3,no,0,0,0\n");
  BOOST_TEST(!fs::exists("out.csv.partial"));
}

BOOST_AUTO_TEST_CASE(draws_fill_their_envelope_and_follow_the_seed) {
  const std::string command = "circumbinary simulate --draws 400 --mu 0.25 --envelope 0.1 --periods 300 ";
  json(command + "--out one.csv --threads 1");
  json(command + "--out two.csv --threads 2");
  json(command + "--out other.csv --seed 1");
  json(command + "--out labels.csv --labels-only");
  BOOST_TEST(io::read_file("one.csv") == io::read_file("two.csv"));
  BOOST_TEST(io::read_file("one.csv") != io::read_file("other.csv"));

  const io::Table table = io::read_table("one.csv", {"e"});
  BOOST_TEST(table.numbers("stable") == io::read_table("labels.csv", {"e"}).numbers("stable"));
  BOOST_TEST(table.numbers("mu") == std::vector(400, 0.25));
  const auto e = table.numbers("e");
  const auto a = table.numbers("a");
  double widest = 0;
  for (Index row = 0; row < 400; ++row)
    widest = std::max(widest, std::abs(a[row] / physics::holman_wiegert(e[row], 0.25) - 1));
  BOOST_TEST((widest > 0.095 && widest <= 0.1));

  // The numbers read back exactly, so even chaotic orbits repeat.
  json("circumbinary simulate --input one.csv --periods 300 --out again.csv");
  BOOST_TEST(io::read_table("again.csv", {"e"}).numbers("fraction_stable") ==
             table.numbers("fraction_stable"));
}

BOOST_AUTO_TEST_CASE(bad_rows_are_named) {
  const auto check = [&](const std::string& table, const std::string& cause) {
    io::write_file("in.csv", table);
    check_refused("circumbinary simulate --input in.csv --out out.csv", cause);
  };
  check("e,mu,a\n0.1,0.3,3\n1,0.3,3\n", "in.csv, line 3, column e");
  check("e,mu,a\n0.1,1.3,3\n", "line 2, column mu");
  check("e,mu,a\n0.1,0.3,0\n", "line 2, column a");
  check("e,mu,a\n0.1,0.3,nan\n", "line 2, column a");
  check("e,mu,a,e_planet\n0.1,0.3,3,1\n", "line 2, column e_planet");
  check("e,mu,a,Inclination\n0.1,0.3,3,0\n0.1,0.3,3,190\n", "line 3");
  check("e,mu,a,inclination\n0.1,0.3,3,\n", "line 2, column inclination");
  check("e,m_a,a\n0.1,0.3,3\n", "column mu is missing");
  BOOST_TEST((!fs::exists("out.csv") && !fs::exists("out.csv.partial")));
}

BOOST_AUTO_TEST_CASE(a_bad_output_is_found_before_the_work) {
  io::write_file("in.csv", "e,mu,a\n0.1,0.3,5\n");
  check_refused("circumbinary simulate --input in.csv --out ./in.csv --periods 1e9",
                "both an input and the output");
  check_refused("circumbinary simulate --input in.csv --out missing/out.csv --periods 1e9", "missing");
  check_refused("circumbinary simulate --input in.csv --draws 5 --out out.csv", "--draws");
  check_refused("circumbinary simulate --out out.csv", "--input FILE or --draws N");
}

BOOST_AUTO_TEST_CASE(a_killed_run_continues_to_the_same_bytes) {
  const std::string command = "circumbinary simulate --draws 1000 --out out.csv ";
  start_and_freeze(command + "--threads 1", "out.csv.partial");
  check_refused(command, "another orrery is at work");
  kill_frozen();
  BOOST_TEST(!fs::exists("out.csv"));
  check_refused(command + "--phases 5", "phases was 10 and is now 5");
  BOOST_TEST(contains(run(command).err, "Continuing"));

  json("circumbinary simulate --draws 1000 --out unbroken.csv");
  BOOST_TEST(io::read_file("out.csv") == io::read_file("unbroken.csv"));
}

BOOST_AUTO_TEST_CASE(force_drops_an_unfinished_run) {
  start_and_freeze("circumbinary simulate --draws 100000 --out out.csv", "out.csv.partial");
  kill_frozen();
  json("circumbinary simulate --draws 100 --periods 50 --out out.csv --force");
  json("circumbinary simulate --draws 100 --periods 50 --out fresh.csv");
  BOOST_TEST(io::read_file("out.csv") == io::read_file("fresh.csv"));
}

BOOST_AUTO_TEST_SUITE_END()
