#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <orrery/core/io/file.hpp>

#include "program.hpp"

using namespace orrery;
using app::Json;
using testing::contains;
namespace fs = std::filesystem;

namespace {

// A short horizon, so that the simulations take no time.
const std::string small_training =
    "circumbinary train --draws 1000 --periods 100 --epochs 5 --out model.safetensors ";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(train, testing::Program)

BOOST_AUTO_TEST_CASE(both_recipes_and_both_resonances_learn) {
  json("circumbinary simulate --draws 6000 --periods 300 --envelope 0.35 --out train.csv");
  json("circumbinary simulate --draws 2000 --periods 300 --envelope 0.3 --out test.csv --seed 1");
  for (const std::string options :
       {"--recipe orrery --resonance distance", "--recipe paper --resonance fraction"}) {
    json("circumbinary train --input train.csv --periods 300 --epochs 30 --out model.safetensors --force " +
         options);
    const Json result = json("circumbinary evaluate --input test.csv --model model.safetensors");
    const Json scores = result["scores"]["all"];
    BOOST_TEST(scores["model"]["accuracy"].number() > scores["holman_wiegert"]["accuracy"].number() + 0.05,
               options);
    // The paper's rule is not known to hold at another horizon.
    BOOST_TEST(result["methods"]["network"].number() == 2000);
  }
}

BOOST_AUTO_TEST_CASE(the_papers_networks_have_the_papers_sizes) {
  BOOST_TEST(json(small_training + "--recipe paper")["parameters"].number() == 12'049);
  BOOST_TEST(json(small_training + "--recipe paper --mu 0.1 --force")["settings"]["width"].number() == 24);
}

BOOST_AUTO_TEST_CASE(a_model_answers_only_where_it_was_trained) {
  json("circumbinary train --draws 300 --mu 0.3 --envelope 0.1 --epochs 5 --out model.safetensors");
  const auto method = [&](const std::string& system) {
    return json("circumbinary predict --model model.safetensors -e 0 " + system)["method"].text();
  };
  BOOST_TEST(method("-m 0.3 -a 2.4") == "network");
  BOOST_TEST(method("-m 0.3 -a 2.75") == "simulation");
  BOOST_TEST(method("-m 0.3 -a 5") == "rule");
  BOOST_TEST(method("-m 0.4 -a 2.4") == "simulation");
}

BOOST_AUTO_TEST_CASE(a_finished_model_is_shown_again_and_replaced_only_by_force) {
  const std::string first = run(small_training).out;
  const std::string bytes = io::read_file("model.safetensors");
  const auto again = run(small_training);
  BOOST_TEST((again.status == 0 && again.out == first && contains(again.err, "already holds")));
  check_refused(small_training + "--resonance distance", R"(resonance was "fraction" and is now "distance")");
  BOOST_TEST(io::read_file("model.safetensors") == bytes);
  json(small_training + "--resonance distance --force");
  BOOST_TEST(io::read_file("model.safetensors") != bytes);
}

BOOST_AUTO_TEST_CASE(a_killed_training_continues_to_the_same_bytes) {
  json("circumbinary simulate --draws 3000 --periods 100 --out train.csv");
  const std::string command = "circumbinary train --input train.csv --epochs 200 --out ";
  start_and_freeze(command + "model.safetensors", "model.safetensors.partial");
  kill_frozen();
  BOOST_TEST(contains(run(command + "model.safetensors --threads 1").err, "Continuing"));
  json(command + "unbroken.safetensors");
  BOOST_TEST((io::read_file("model.safetensors") == io::read_file("unbroken.safetensors")));
}

BOOST_AUTO_TEST_CASE(a_loss_that_blows_up_is_a_failure_that_keeps_its_checkpoint) {
  const auto finished = run(small_training + "--rate 1e12");
  BOOST_TEST((finished.status == 1 && contains(finished.err, "training stopped")), finished.err);
  BOOST_TEST(
      (!fs::exists("model.safetensors") && fs::exists("model.safetensors.partial/checkpoint.safetensors")));
}

BOOST_AUTO_TEST_CASE(files_that_are_not_models_are_refused_and_kept) {
  json(small_training);
  const std::string cut_short = io::read_file("model.safetensors").substr(0, 20'000);
  io::write_file("model.safetensors", cut_short);
  check_refused("circumbinary predict -a 3 -e 0.1 -m 0.3 --model model.safetensors", "model.safetensors");
  check_refused(small_training, "--force");
  BOOST_TEST((io::read_file("model.safetensors") == cut_short));

  io::write_file("in.csv", "e,mu,a,stable\n0.1,0.3,5,1\n0.1,0.3,6,1\n");
  check_refused("circumbinary train --input in.csv --out new.safetensors", "every system is stable");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(reproduce, testing::Program)

BOOST_AUTO_TEST_CASE(the_quick_preset_survives_a_kill_and_beats_the_paper) {
  json("circumbinary simulate --draws 200 --labels-only --out <mine>.csv");
  const std::string command = "circumbinary reproduce --preset quick --test <mine>.csv --out run ";
  start_and_freeze(command, "run/orrery.partial");
  kill_frozen();
  check_refused(command + "--seed 1", "seed was 0 and is now 1");

  const Json results = json(command);
  const Json scores = results["general"]["scores"]["0.2"];
  BOOST_TEST(scores["orrery"]["accuracy"].number() > scores["published"]["accuracy"].number());
  BOOST_TEST(scores["paper_recipe"]["accuracy"].number() > scores["holman_wiegert"]["accuracy"].number());
  BOOST_TEST(results["tests"].items().at(0)["scores"]["all"]["rows"].number() == 200);

  const std::string page = io::read_file("run/report.html");
  for (const char* figure :
       {"stability_map", "island_map", "scores_general", "scores_slice", "scores_test1", "loss_curves"}) {
    const std::string svg = io::read_file(fmt::format("run/{}.svg", figure));
    BOOST_TEST(contains(page, svg.substr(svg.find("<svg"))), figure);
  }
  BOOST_TEST(!contains(page, "<mine>"));

  // The saved model and test set give the report's score, and asking again changes nothing.
  const Json evaluated =
      json("circumbinary evaluate --input run/general_test.csv --model run/general_orrery.safetensors");
  BOOST_TEST(evaluated["scores"]["0.2"]["model"].dump() == scores["orrery"].dump());
  const auto written = fs::last_write_time("run/report.html");
  BOOST_TEST((json(command) == results && fs::last_write_time("run/report.html") == written));
  check_refused("circumbinary reproduce --out run", "preset was \"quick\"");
}

BOOST_AUTO_TEST_SUITE_END()
