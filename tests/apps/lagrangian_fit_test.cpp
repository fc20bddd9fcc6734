#include <numbers>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <orrery/core/io/file.hpp>
#include <orrery/core/io/table.hpp>
#include <orrery/physics/identification/smooth_curve.hpp>

#include "physics/rigs.hpp"
#include "program.hpp"
#include "reference_data.hpp"
#include "tables.hpp"

using namespace orrery;
using namespace orrery::testing;
using app::Json;
namespace fs = std::filesystem;

namespace {

constexpr double degrees = 180 / std::numbers::pi;
const std::string fit = "lagrangian fit --out model.safetensors ";
const std::string rollout = "lagrangian rollout --model model.safetensors --input starts.csv --out runs.csv ";

// With a line for each sample, of its time and positions.
void write_recording(const fs::path& path, std::string text, const physics::Recording& recording,
                     const std::function<std::string(double t, double q1, double q2)>& line) {
  for (std::size_t row = 0; row < recording.times.size(); ++row)
    text += line(recording.times[row], recording.positions[0][row], recording.positions[1][row]) + "\n";
  io::write_file(path, text);
}

std::string plain_line(double t, double q1, double q2) { return fmt::format("{},{},{}", t, q1, q2); }

struct Fitting : Program {
  // The largest error of the model's run of one second from rest, whose angles are in this many per radian.
  double forecast_error(const Motion& motion, const Numbers& start, double unit = 1,
                        const std::string& more = "") {
    io::write_file("starts.csv", fmt::format("q1,q2,v1,v2\n{},{},0,0\n", start[0] * unit, start[1] * unit));
    json(rollout + "--duration 1 --every 0.01" + more);
    const physics::Recording truth = record(motion, start, 1, 0);
    return max(abs(columns("runs.csv", {"q1", "q2"}) / unit -
                   stack({tensor(truth.positions[0]), tensor(truth.positions[1])}, 1)))
        .item();
  }

  // The RMS error of one-second forecasts that start every half second within these rows of a 1 kHz
  // recording.
  double recorded_error(const fs::path& file, Index first, Index last) {
    const io::Table table = io::read_table(file, {"time", "theta1", "theta2"});
    const Tensor angles = columns(file, {"theta1", "theta2"});
    const Numbers times = table.numbers("time");
    const physics::SmoothCurve upper(times, table.numbers("theta1"));
    const physics::SmoothCurve lower(times, table.numbers("theta2"));
    std::string starts = "q1,q2,v1,v2\n";
    Tensors truth;
    for (Index row = first + 20; row + 1'000 < last; row += 500) {
      const auto [one, two] = std::pair(upper.at(times[row]), lower.at(times[row]));
      starts += fmt::format("{},{},{},{}\n", one.position, two.position, one.velocity, two.velocity);
      truth.push_back(slice(angles, 0, row, row + 1'001, 10));
    }
    io::write_file("starts.csv", starts);
    json(rollout + "--duration 1 --every 0.01");
    return sqrt(mean(square(columns("runs.csv", {"q1", "q2"}) - concatenate(truth)))).item();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lagrangian_fit, Fitting)

BOOST_AUTO_TEST_CASE(files_with_gaps_give_a_model_and_a_report) {
  RandomStream random(1);
  const auto gappy = [&](double t, double q1, double q2) {
    const double draw = random.uniform();
    return draw < 0.1 ? "" : draw < 0.15 ? fmt::format("{},,{}", t, q2) : plain_line(t, q1, q2);
  };
  write_recording("a.csv", "Lab 3\nt,<up'`>,low\n", record(double_pendulum, {1.3, 1}, 4, 2e-3, 1), gappy);
  write_recording("b.csv", "T,<up'`>,low\n", record(double_pendulum, {-0.5, 0.9}, 2, 2e-3, 2), gappy);
  const std::string command = fit + "a.csv b.csv --time t --angles <up'`>,3";
  const Json results = json(command);
  BOOST_TEST(results["form"].text() == "chain");
  BOOST_TEST(results["candidates"].members().size() == 4);
  BOOST_TEST(results["candidates"]["chain"]["typical_error"].number() <
             0.3 * results["candidates"]["linear"]["typical_error"].number());
  BOOST_TEST(forecast_error(double_pendulum, {1, -0.4}) < 5e-3);

  const std::string report = io::read_file("model-report/report.html");
  BOOST_TEST((contains(report, "Rigid chain") && contains(report, "moment_2") && !contains(report, "<up")));
  for (const char* figure : {"forecasts", "error_by_horizon", "energy", "potential"})
    BOOST_TEST(fs::exists(fmt::format("model-report/{}.svg", figure)), figure);

  io::write_file("starts.csv", "q1,q2,v1,v2\n2.5,0,0,0\n");
  BOOST_TEST(contains(run(rollout + "--duration 1 --every 1").err, "leave the training range"));
  io::write_file("forces.csv", "t,f1,f2\n0,1,1\n1,1,1\n");
  check_refused(rollout + "--duration 1 --every 1 --force-history forces.csv",
                "Fit it to recordings with --forces");
  BOOST_TEST(contains(run(command).err, "already holds this model"));
  check_refused(command + " --until 3", "different settings");
}

BOOST_AUTO_TEST_CASE(degrees_need_their_option_and_stay_degrees) {
  write_recording("a.txt", "", record(double_pendulum, {1, 0.5}, 6, 1e-3),
                  [](double t, double q1, double q2) {
                    return fmt::format("{}\t{}\t{}", std::fmod(q2 * degrees + 360, 360), t, q1 * degrees);
                  });
  check_refused(fit + "a.txt --time 2 --angles 3,1", "Give --degrees");
  json(fit + "a.txt --time 2 --angles 3,1 --degrees --form chain");
  BOOST_TEST(forecast_error(double_pendulum, {0.8, -0.2}, degrees) < 3e-3);
  io::write_file("starts.csv", "q1,q2,v1,v2\n10,370,0,0\n");
  BOOST_TEST(json("lagrangian accelerations --model model.safetensors --input starts.csv --out a.csv")
                 ["outside_range"]
                     .number() == 0);
}

BOOST_AUTO_TEST_CASE(a_trackers_pixels_become_angles) {
  RandomStream random(2);
  write_recording("track.csv", ",mass A,,mass B,\nt,x,y,x,y\n", record(double_pendulum, {1.1, 0.2}, 6, 0),
                  [&](double t, double q1, double q2) {
                    const double x = 640 + 400 * std::sin(q1);
                    const double y = 50 + 400 * std::cos(q1);
                    Numbers pixels{x, y, x + 300 * std::sin(q2), y + 300 * std::cos(q2)};
                    for (double& pixel : pixels) pixel += 0.4 * random.normal();
                    return fmt::format("{},{},{},{},{}", t, pixels[0], pixels[1], pixels[2], pixels[3]);
                  });
  check_refused(fit + "track.csv --time t --positions 2,3,4,5", "--bobs");
  check_refused(fit + "track.csv --time t --bobs 4,5,2,3", "does not keep to a circle");
  json(fit + "track.csv --time t --bobs 2,3,4,5 --form chain");
  BOOST_TEST(forecast_error(double_pendulum, {0.8, -0.2}) < 5e-3);
}

BOOST_AUTO_TEST_CASE(a_driven_model_follows_a_force_history_and_survives_a_kill) {
  const auto shaken = [](double t, const Numbers& q, const Numbers& v) {
    return cart_pole(q, v, shaking(t));
  };
  write_recording(
      "a.csv", "t,pole,cart,push\n", record(shaken, {1, 0}, 8, 1e-3),
      [](double t, double q1, double q2) { return fmt::format("{},{}", plain_line(t, q1, q2), shaking(t)); });
  const std::string command = " a.csv --time t --positions cart --angles pole --forces none,push";
  json("lagrangian fit --out whole.safetensors" + command);
  start_and_freeze(fit + command.substr(1), "model.safetensors.partial");
  kill_frozen();
  BOOST_TEST(contains(run(fit + command.substr(1)).err, "Continuing"));
  BOOST_TEST((io::read_file("model.safetensors") == io::read_file("whole.safetensors")));

  io::write_file("forces.csv", "t,f2\n0,3\n1,-1\n");
  const auto pushed = [](double t, const Numbers& q, const Numbers& v) { return cart_pole(q, v, 3 - 4 * t); };
  BOOST_TEST(forecast_error(pushed, {0.3, 0}, 1, " --force-history forces.csv") < 5e-3);
}

BOOST_AUTO_TEST_CASE(bad_recordings_are_refused_by_their_cause) {
  const physics::Recording good = record(double_pendulum, {1, 0.5}, 3, 1e-3);
  write_recording("back.csv", "t,a,b\n", good,
                  [](double t, double q1, double q2) { return plain_line(t == 1 ? 0.5 : t, q1, q2); });
  check_refused(fit + "back.csv --time t --angles a,b", "back.csv, line 102, column t: time runs backwards");
  write_recording("stuck.csv", "t,a,b\n", good,
                  [](double t, double q1, double) { return plain_line(t, q1, 2); });
  check_refused(fit + "stuck.csv --time t --angles a,b", "b shows no smooth motion");
  write_recording("a.csv", "t,a,b\n", good, plain_line);
  check_refused(fit + "a.csv --time t", "name the coordinates");
  check_refused(fit + "a.csv --time t --angles a,c", "c");
  check_refused(fit + "a.csv --time t --angles a,a", "chosen twice");
  check_refused(fit + "a.csv --time t --angles a,b --until 0.05", "at least 12 are needed");
  check_refused(fit + "a.csv --time t --angles a,b --horizon 2", "give at most 0.5");
  check_refused(fit + "a.csv --time t --angles a --positions b --form chain", "cannot be fitted");
  check_refused("lagrangian fit a.csv --time t --angles a,b --out a.csv", "both an input and the output");
  check_refused(fit + "a.csv --time t --angles a,b --report .", "in the report's folder");
  check_refused(fit + "a.csv --time t --angles a,b --report a.csv/report", "cannot make the folder");
  BOOST_TEST((!fs::exists("model.safetensors") && !fs::exists("model-report")));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(measured)

BOOST_AUTO_TEST_CASE(the_multiarm_pendulum_is_forecast_in_smaller_and_larger_swings) {
  const fs::path file = reference_file("pendulum/multiarm_double.csv");
  Fitting program;
  program.json(fit + file.string() + " --time time --angles theta1,theta2 --from 10 --until 69.342");
  BOOST_TEST(program.recorded_error(file, 69'342, 80'000) < 0.6e-3);
  BOOST_TEST(program.recorded_error(file, 0, 10'000) < 4e-3);
}

BOOST_AUTO_TEST_CASE(the_driven_arm_is_forecast_better_than_by_a_linear_model) {
  const fs::path file = reference_file("pendulum/dfki_driven.csv");
  const Json results =
      Program().json(fit + file.string() +
                     " --time time --angles pos_meas1,pos_meas2 --velocities vel_meas1,vel_meas2 "
                     "--forces tau_meas1,tau_meas2 --horizon 0.25 --form chain");
  BOOST_TEST(results["chain"]["angles"].text() == "relative");
  const auto error_of = [&](const char* form) {
    return results["candidates"][form]["typical_error"].number();
  };
  BOOST_TEST(error_of("chain") < 0.5 * error_of("linear"));
}

BOOST_AUTO_TEST_SUITE_END()
