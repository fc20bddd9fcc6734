#include <cmath>

#include <boost/test/unit_test.hpp>

#include <orrery/core/io/file.hpp>

#include "program.hpp"

using namespace orrery;
using testing::contains;
namespace fs = std::filesystem;

BOOST_FIXTURE_TEST_SUITE(two_ranks, testing::Program)

BOOST_AUTO_TEST_CASE(they_continue_one_process_to_the_same_bytes) {
  const std::string command = "circumbinary simulate --draws 1000 --threads 1 --out ";
  json(command + "unbroken.csv");
  start_and_freeze(command + "out.csv", "out.csv.partial");
  kill_frozen();

  ranks = 2;
  const auto finished = run(command + "out.csv --json");
  BOOST_TEST((contains(finished.err, "Continuing") && contains(finished.err, "Ranks: 2")), finished.err);
  BOOST_TEST(app::Json::parse(finished.out, "stdout")["rows"].number() == 1000);
  BOOST_TEST(io::read_file("out.csv") == io::read_file("unbroken.csv"));
  BOOST_TEST(!fs::exists("out.csv.partial"));
}

BOOST_AUTO_TEST_CASE(they_train_the_model_of_one_process) {
  const std::string command =
      "circumbinary train --draws 1000 --periods 100 --recipe paper --epochs 2 --out ";
  const auto last_loss = [&](const std::string& out) {
    return json(command + out)["history"].items().back()["training_loss"].number();
  };
  const double alone = last_loss("one.safetensors");
  ranks = 2;
  BOOST_TEST(std::abs(last_loss("two.safetensors") / alone - 1) < 1e-4);
  BOOST_TEST((fs::exists("two.safetensors") && !fs::exists("two.safetensors.partial")));
}

BOOST_AUTO_TEST_CASE(they_make_the_waveforms_of_one_process) {
  json("gw inject --seconds 8 --detectors H1 --out event");
  const std::string command =
      "gw dataset --psd H1=event/PSD_H1.txt --trigger 1126259462.391 --f-max 128 --waveforms 2000 "
      "--basis-draws 100 --basis 10 --vectors 10 --out ";
  json(command + "one");
  ranks = 2;
  json(command + "two");
  BOOST_TEST((io::read_file("one") == io::read_file("two")));
}

// Only the first rank looks at the output, so the second is left waiting for it.
BOOST_AUTO_TEST_CASE(a_fault_in_one_ends_both) {
  ranks = 2;
  check_refused("circumbinary simulate --draws 10 --out missing/out.csv", "missing");
}

BOOST_AUTO_TEST_CASE(a_command_that_cannot_use_them_runs_once) {
  ranks = 2;
  const auto finished = run("lagrangian simulate --out out.csv --json");
  BOOST_TEST(contains(finished.err, "only the first runs it"));
  BOOST_TEST(!app::Json::parse(finished.out, "stdout").has("error"), finished.out);
}

BOOST_AUTO_TEST_SUITE_END()
