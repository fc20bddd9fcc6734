#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <orrery/core.hpp>
#include <orrery/core/check.hpp>
#include <orrery/core/io/file.hpp>
#include <orrery/core/io/safetensors.hpp>
#include <orrery/core/io/table.hpp>
#include <orrery/physics/euler_lagrange.hpp>
#include <orrery/physics/integrators.hpp>
#include <orrery/physics/systems.hpp>

#include "program.hpp"
#include "tables.hpp"

using namespace orrery;
using app::Json;
using testing::columns;
using testing::contains;
namespace fs = std::filesystem;

namespace {

std::string header_of(const fs::path& path) {
  const std::string text = io::read_file(path);
  return text.substr(0, text.find('\n'));
}

// No two of its numbers are alike, so none can stand in for another unseen.
const std::string uneven = " --gravity 9 --mass1 2 --mass2 0.5 --length1 1.2 --length2 0.7 ";
const physics::Chain<> uneven_chain{{{2, 1.2}, {0.5, 0.7}}, 9};

const std::string tiny = " --depth 2 --width 6 --epochs 3 --iterations 2 ";
const std::string rollout = "lagrangian rollout --model model.safetensors --input starts.csv --out runs.csv ";

struct Lagrangian : testing::Program {
  // A good model of the uneven pendulum, trained once.
  void copy_good_model() {
    static const std::string bytes = [&] {
      json("lagrangian simulate --draws 5000 --out states.csv" + uneven);
      json(
          "lagrangian train --input states.csv --depth 3 --width 12 --epochs 60 --iterations 70 --out "
          "model.safetensors");
      return io::read_file("model.safetensors");
    }();
    io::write_file("model.safetensors", bytes);
  }

  // The end of one second under the torques (4 t, -1), beside the exact equations'.
  void check_forced_run() {
    io::write_file("starts.csv", "q1,q2,v1,v2\n0.3,-0.2,0,0\n");
    io::write_file("forces.csv", "t,f2,f1\n-1,-1,-4\n0.25,-1,1\n1,-1,4\n");
    json(rollout + "--duration 1 --every 1 --force-history forces.csv");
    const auto slope = physics::first_order([](double t, const Tensor& q, const Tensor& v) {
      return physics::accelerations(uneven_chain, q, v, tensor({{4 * t, -1.0}}));
    });
    const physics::Phase<Tensor> start{tensor({{0.3, -0.2}}), zeros({1, 2})};
    BOOST_TEST(close(slice(columns("runs.csv", {"q1", "q2"}), 0, 1),
                     integrate(physics::Rk4{}, slope, start, {0.04, 25}).q, {.absolute = 0.01}));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lagrangian, Lagrangian)

BOOST_AUTO_TEST_CASE(simulate_writes_the_studys_states_with_exact_labels) {
  json("lagrangian simulate --out states.csv" + uneven);
  BOOST_TEST(header_of("states.csv") == "q1,q2,v1,v2,a1,a2,lagrangian");
  const Tensor q = columns("states.csv", {"q1", "q2"});
  const Tensor v = columns("states.csv", {"v1", "v2"});
  BOOST_TEST(q.size(0) == 60'000);
  BOOST_TEST(close(max(abs(concatenate({q, v}, 1)), 0), std::numbers::pi, {1e-3}));
  BOOST_TEST(close(columns("states.csv", {"a1", "a2"}), uneven_chain.accelerations(q, v), {1e-10, 1e-10}));
  BOOST_TEST(close(flatten(columns("states.csv", {"lagrangian"})), uneven_chain(q, v), {1e-10, 1e-10}));
  check_refused("lagrangian simulate --system wave --mass1 2 --out states.csv", "--mass1 does not apply");
}

BOOST_AUTO_TEST_CASE(the_studys_three_files_train_the_same_network_as_a_table) {
  json("lagrangian simulate --draws 1000 --out states.csv");
  const auto write_headerless = [](const std::string& name, const std::vector<std::string>& names) {
    const std::vector<double> values = columns("states.csv", names).to_vector();
    std::string text;
    for (std::size_t i = 1; i <= values.size(); ++i)
      text += fmt::format("{:.18e}{}", values[i - 1], i % names.size() == 0 ? '\n' : ',');
    io::write_file("study/double_pendulum_" + name + "_train.txt", text);
  };
  fs::create_directory("study");
  write_headerless("x", {"q1", "q2", "v1", "v2"});
  write_headerless("y_acc", {"a1", "a2"});
  write_headerless("y_lagrangian", {"lagrangian"});
  for (const std::string target : {"accelerations", "values"}) {
    const std::string train = fmt::format("lagrangian train --force{}--target {}", tiny, target);
    BOOST_TEST((json(train + " --input study") == json(train + " --input states.csv")), target);
  }
  io::write_file("short.txt", "1,2\n3,4\n");
  check_refused(
      "lagrangian train --states-file study/double_pendulum_x_train.txt --accelerations-file short.txt",
      "short.txt has 2 rows");
}

BOOST_AUTO_TEST_CASE(accelerations_are_near_the_truth_and_warn_outside_the_training_range) {
  copy_good_model();
  io::write_file("in.csv", "name,v2,v1,q2,q1,a1\nslow,1,-2,0.5,40,0\nfast,1,6,0.5,2,0\n");
  const auto finished =
      run("lagrangian accelerations --model model.safetensors --input in.csv --out out.csv");
  BOOST_TEST(contains(finished.err,
                      "1 of 2 states are outside the training range, first at in.csv, line 3, where v1"),
             finished.err);
  BOOST_TEST(header_of("out.csv") == "name,v2,v1,q2,q1,a1_input,a1,a2");
  BOOST_TEST(
      close(columns("out.csv", {"a1", "a2"}),
            uneven_chain.accelerations(columns("in.csv", {"q1", "q2"}), columns("in.csv", {"v1", "v2"})),
            {.absolute = 0.1}));

  const Json scores = json("lagrangian evaluate --model model.safetensors --starts 4 --duration 5" + uneven +
                           "--system pendulum");
  BOOST_TEST((scores["error"].number() < 1e-3 && scores["drift"].number() < 1e-3), scores.dump());
  BOOST_TEST(
      json("lagrangian evaluate --model model.safetensors --starts 4 --duration 5 --system pendulum")["drift"]
          .number() > 1e-2);
  check_refused("lagrangian evaluate --model model.safetensors", "not trained on a built-in system");
}

BOOST_AUTO_TEST_CASE(a_run_follows_the_truth_whatever_else_is_in_the_file) {
  copy_good_model();
  io::write_file("starts.csv", "q1,q2,v1,v2\n0.2,-0.1,0,0.1\n");
  BOOST_TEST(json(rollout + "--duration 1.05 --every 0.1")["outside_range"].number() == 0);
  BOOST_TEST(header_of("runs.csv") == "run,t,q1,q2,v1,v2");
  const std::vector<double> times{0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.05};
  BOOST_TEST(close(flatten(columns("runs.csv", {"t"})), tensor(times)));
  const auto slope = physics::first_order(
      [](double, const Tensor& q, const Tensor& v) { return uneven_chain.accelerations(q, v); });
  const Tensor truth =
      integrate(physics::Rk4{}, slope, physics::Phase<Tensor>{tensor({{0.2, -0.1}}), tensor({{0.0, 0.1}})},
                {0.01, 105})
          .q;
  BOOST_TEST(close(slice(columns("runs.csv", {"q1", "q2"}), 0, -1), truth, {.absolute = 0.01}));

  const Tensor alone = columns("runs.csv", {"q1", "q2", "v1", "v2"});
  std::string crowd = io::read_file("starts.csv");
  for (int run = 1; run < 40; ++run) crowd += fmt::format("3,{},0,{}\n", run, run);
  io::write_file("starts.csv", crowd);
  const auto finished = run(rollout + "--duration 1.05 --every 0.1");
  BOOST_TEST(contains(finished.err, "39 of 40 runs leave the training range. Run 1 does"), finished.err);
  const std::string together = io::read_file("runs.csv");
  BOOST_TEST(
      close(slice(columns("runs.csv", {"q1", "q2", "v1", "v2"}), 0, 0, 12), alone, {.absolute = 1e-12}));
  BOOST_TEST(contains(together, "\n39,1.05,"));
  json(rollout + "--duration 1.05 --every 0.1 --threads 1");
  BOOST_TEST((io::read_file("runs.csv") == together));
}

BOOST_AUTO_TEST_CASE(forces_need_a_model_that_saw_forces_or_values) {
  copy_good_model();
  check_forced_run();
  check_refused(rollout + "--duration 2 --every 1 --force-history forces.csv", "cover 0 to 2");
  io::write_file("back.csv", "t,f1,f2\n0,0,0\n2,0,0\n1,0,0\n");
  check_refused(rollout + "--duration 1 --every 1 --force-history back.csv",
                "line 4, column t: time must increase");

  const auto train_without_values = [&](const std::string& simulation, const std::string& training) {
    json("lagrangian simulate --draws 4000 --out states.csv" + uneven + simulation);
    std::string text = io::read_file("states.csv");
    io::write_file("states.csv", text.replace(text.find("lagrangian"), 1, "x"));
    json("lagrangian train --input states.csv --out model.safetensors --force" + training);
  };
  train_without_values("--max-force 5", " --width 10 --epochs 60 --iterations 50");
  check_forced_run();
  train_without_values("", tiny);
  check_refused(rollout + "--duration 1 --every 1 --force-history forces.csv", "cannot tell their effect");
}

BOOST_AUTO_TEST_CASE(killed_commands_continue_to_the_same_bytes) {
  const std::string train =
      "lagrangian train --draws 2000 --width 8 --epochs 40 --lbfgs 10 --iterations 10 --out ";
  start_and_freeze(train + "model.safetensors", "model.safetensors.partial");
  kill_frozen();
  check_refused(train + "model.safetensors --seed 1", "seed was 0 and is now 1");
  BOOST_TEST(contains(run(train + "model.safetensors --threads 1").err, "Continuing"));
  json(train + "unbroken.safetensors");
  BOOST_TEST((io::read_file("model.safetensors") == io::read_file("unbroken.safetensors")));
  BOOST_TEST(contains(run(train + "model.safetensors").err, "already holds"));

  json("lagrangian simulate --draws 5000 --out starts.csv");
  const std::string runs = rollout + "--duration 0.1 --every 0.1";
  start_and_freeze(runs, "runs.csv.partial");
  kill_frozen();
  BOOST_TEST(contains(run(runs).err, "Continuing"));
  const std::string continued = io::read_file("runs.csv");
  BOOST_TEST(json(runs)["rows"].number() == 10'000);
  BOOST_TEST((io::read_file("runs.csv") == continued && columns("runs.csv", {"run"}).size() == 10'000));
}

BOOST_AUTO_TEST_CASE(the_particle_and_the_wave_are_learnt) {
  json(
      "lagrangian train --system relativistic --draws 10000 --epochs 60 --iterations 20 --out "
      "particle.safetensors");
  BOOST_TEST(json("lagrangian evaluate --model particle.safetensors")["weighted_loss"].number() <
             0.02);  // Zero scores 0.41.
  io::write_file("starts.csv", "q1,v1,g\n0,0,10\n0,0,-10\n");
  json(
      "lagrangian rollout --model particle.safetensors --input starts.csv --duration 1 --every 1 --out "
      "runs.csv");
  // The momentum v gamma³ is then g t.
  BOOST_TEST(close(flatten(columns("runs.csv", {"v1"})), tensor({0.0, 0.8949, 0.0, -0.8949}), {0.02}));

  json("lagrangian train --system wave --draws 3000 --epochs 10 --iterations 40 --out wave.safetensors");
  BOOST_TEST(json("lagrangian evaluate --model wave.safetensors --sites 13 --duration 5")["error"].number() <
             1e-3);
}

BOOST_AUTO_TEST_CASE(the_studys_networks_have_the_studys_sizes_and_first_weights) {
  const std::string train = "lagrangian train --recipe paper --draws 20 --force --out model.safetensors ";
  BOOST_TEST(json(train + "--form baseline --epochs 1")["parameters"].number() == 1'005'502);
  BOOST_TEST(json(train + "--epochs 0")["parameters"].number() == 1'005'001);
  const auto tensors = io::load_safetensors("model.safetensors").tensors;
  for (const auto& [layer, deviation] : {std::pair{0, 1.0}, {2, std::sqrt(0.002)}, {5, std::sqrt(0.002)}})
    BOOST_TEST(
        close(stddev(tensors.at(fmt::format("network.net.layers.{}.weight", layer))), deviation, {0.1}));
}

BOOST_AUTO_TEST_CASE(faults_name_their_cause_and_write_nothing) {
  json("lagrangian train --draws 100 --form black-box --out model.safetensors" + tiny);
  const std::string run_briefly = rollout + "--duration 1 --every 1";
  for (const auto& [table, cause] : {std::pair{"q1,v1\n0,0\n", "has 1 coordinates, but the model takes 2"},
                                     {"q1,q2,v1\n0,0,0\n", "v2"},
                                     {"q0,q1,v0,v1\n0,0,0,0\n", "numbered from 1"},
                                     {"q1,q2,v1,v2\n0,0,0,0\n0,nan,0,0\n", "line 3, column q2"}}) {
    io::write_file("starts.csv", table);
    check_refused(run_briefly, cause);
  }
  io::write_file("starts.csv", "q1,q2,v1,v2\n0,0,0,0\n");
  check_refused(rollout + "--duration 1e9 --every 1e-6", "too many");
  check_refused("lagrangian train --form baseline --target values", "no Lagrangian");
  check_refused("lagrangian train --width 200", "--iterations 0");

  // Without its v² / 2 and its last layer, L is constant.
  io::Archive model = io::load_safetensors("model.safetensors");
  model.metadata.at("network.kinetic") = "0";
  model.tensors.at("network.net.layers.2.weight") *= 0;
  io::save_safetensors("model.safetensors", model);
  for (const std::string& command :
       {run_briefly,
        std::string(
            "lagrangian accelerations --model model.safetensors --input starts.csv --out runs.csv")}) {
    const auto finished = run(command);
    BOOST_TEST((finished.status == 1 && contains(finished.err, "starts.csv, line 2") &&
                contains(finished.err, "singular")),
               finished.err);
  }
  model.metadata.at("form") = "baseline";
  io::save_safetensors("model.safetensors", model);
  check_refused(run_briefly, "do not fit together");
  BOOST_TEST((!fs::exists("runs.csv") && !fs::exists("runs.csv.partial")));
}

BOOST_AUTO_TEST_CASE(the_quick_study_beats_the_paper_and_reports_it) {
  const Json results = json("lagrangian reproduce --preset quick --out run");
  const Json ours = results["models"]["lnn"];
  BOOST_TEST(ours["drift"].number() < results["published"]["lnn"]["drift"].number());
  BOOST_TEST(10 * ours["drift"].number() < results["models"]["baseline"]["drift"].number());
  BOOST_TEST((results["models"].members().size() == 4 && fs::exists("run/baseline.safetensors")));

  const std::string page = io::read_file("run/report.html");
  for (const char* figure : {"losses", "trajectory", "energy_error"}) {
    const std::string svg = io::read_file(fmt::format("run/{}.svg", figure));
    BOOST_TEST(contains(page, svg.substr(svg.find("<svg"))), figure);
  }
  BOOST_TEST(contains(page, "data:image/gif;base64,R0lGODlh"));  // "GIF89a"
  const Json again = json("lagrangian evaluate --model run/lnn.safetensors --starts 8 --duration 20");
  BOOST_TEST((again["drift"] == ours["drift"] && again["wide_error"] == ours["wide_error"]));
  BOOST_TEST((json("lagrangian reproduce --preset quick --out run") == results));
}

BOOST_AUTO_TEST_SUITE_END()
