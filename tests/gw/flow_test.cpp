// The commands that train and use a flow.

#include <fmt/format.h>

#include <orrery/core/ops.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "apps/program.hpp"
#include "gw/flow/method.hpp"
#include "gw/flow/waveform_set.hpp"
#include "support.hpp"

using testing::contains;

namespace {

const std::string segment = " --duration 4 --post-trigger 1 --f-max 256";
const std::string heavy =
    "chirp_mass = Uniform(25, 50)\nmass_ratio = Uniform(0.5, 1)\nluminosity_distance = PowerLaw(2, 300, "
    "2500)";

// Format version 1, from `gw train --hidden 24 --transforms 4 --epochs 24 --rate 2e-3` with that segment and
// prior, for H1 and L1 at design sensitivity. It fails if the context or the chart change under a saved
// model.
const std::string stored = fixture("flow.safetensors");

struct Flows : testing::Program {
  Flows() {
    io::write_file("my.prior", prior_text(heavy));
    write_psd("psd.txt", design_psd());
  }

  // Returns the options that name its data.
  std::string inject(const std::string& source) {
    return json("gw inject --force --out event --prior my.prior " + source)["data_options"].text();
  }

  void check_against_sampler(const app::Json& results, const std::string& data) {
    const app::Json exact =
        json("gw sample --samples 2000 --seed 1 --prior my.prior --out exact " + data + segment);
    BOOST_TEST(results["effective_samples"].number() >= 2000);
    BOOST_TEST(std::abs(results["log_bayes_factor"].number() - exact["log_bayes_factor"].number()) < 0.1);
    BOOST_TEST(json("gw compare run exact")["largest_divergence"].number() < 0.005);
  }

  const std::string infer = "gw infer --samples 2000 --draws 2e4 --out run --model ";
  const std::string event =
      fmt::format(" --psd H1=psd.txt --psd L1=psd.txt --prior my.prior --trigger {}", trigger);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(flows, Flows)

BOOST_AUTO_TEST_CASE(a_stored_flow_serves_another_trigger_by_importance_sampling) {
  const std::string data =
      inject("--snr 16 --set theta_jn=2.5 --set luminosity_distance=2000 --trigger 1187008882");
  const app::Json results = json(infer + stored + " " + data);
  BOOST_TEST(results["correction"].text() == "importance sampling");
  BOOST_TEST(results["flow_efficiency"].number() > 0.15);
  BOOST_TEST(io::read_table("run/flow_samples.csv", {"ra"}).rows() > 19000);
  check_against_sampler(results, data);
}

BOOST_AUTO_TEST_CASE(a_faint_signal_is_handed_to_the_sampler) {
  const std::string data = inject("--snr 5 --zero-noise");
  const app::Json results = json(infer + stored + " " + data);
  BOOST_TEST(contains(results["diagnostics"]["tempered_since"].text(), "no clear signal"));
  BOOST_TEST(results["effective_samples"].number() >= 2000);
}

BOOST_AUTO_TEST_CASE(the_models_noise_is_the_default_only_at_its_own_trigger) {
  const auto noise_used = [&](const std::string& time, const std::string& options) {
    const app::Json files =
        json("gw inject --force --out event --prior my.prior --snr 15 --set geocent_time=" + time)["strain"];
    return json(fmt::format("{}{} --force --strain H1=event/{} --strain L1=event/{}{}", infer, stored,
                            files["H1"].text(), files["L1"].text(), options))["noise"]["H1"]
        .text();
  };
  BOOST_TEST(noise_used("1126259462.4", "") == "the model's PSD");
  BOOST_TEST(contains(noise_used("1126259562.4", " --trigger 1126259562.4"), "segments"));
}

BOOST_AUTO_TEST_CASE(what_does_not_match_the_model_is_refused) {
  check_refused(infer + stored + " " + inject("--detectors H1"),
                "trained for H1, L1, but the strain is of H1");
  const std::string data = inject("");
  check_refused(infer + stored + " --duration 8 " + data, "trained with --duration 4, not 8");
  check_refused(infer + "psd.txt " + data, "psd.txt");
  std::string bytes = io::read_file(stored);
  io::write_file("cut.safetensors", bytes.substr(0, bytes.size() / 2));
  check_refused(infer + "cut.safetensors " + data, "cut.safetensors");
  bytes.replace(bytes.find(R"(hidden\":24)"), 11, R"(hidden\":99)");
  io::write_file("false.safetensors", bytes);
  check_refused(infer + "false.safetensors " + data, "false.safetensors: its 'flow.steps.0");
  check_refused("gw train --out m --psd H1=psd.txt", "give --trigger");
  check_refused("gw train --out m --waveforms 1000" + event, "--recipe paper");
  check_refused("gw train --out psd.txt" + event, "psd.txt");
}

BOOST_AUTO_TEST_CASE(killed_training_continues_to_the_same_model_on_any_threads) {
  const std::string command = fmt::format(
      "gw train --psd V1=psd.txt --prior my.prior --trigger {} --epochs 1 --hidden 8 --transforms 1{}",
      trigger, segment);
  const app::Json results = json(command + " --out whole --threads 1");
  BOOST_TEST(results["held_out_loss"].number() < results["first_held_out_loss"].number() - 0.5);
  start_and_freeze(command + " --out broken", "broken.partial");
  kill_frozen();
  check_refused(command + " --out broken --seed 1", "seed");
  json(command + " --out broken");
  BOOST_TEST((io::read_file("whole") == io::read_file("broken")));
  BOOST_TEST(contains(run(command + " --out broken").err, "already holds"));
}

// A narrow prior, so that the paper's inputs can be learnt in seconds.
BOOST_AUTO_TEST_CASE(the_papers_pipeline_learns_and_is_corrected) {
  io::write_file(
      "my.prior",
      prior_text(
          "chirp_mass = Uniform(30, 50)\nmass_ratio = 1\na_1 = 0\na_2 = 0\ntilt_1 = 0\ntilt_2 = 0\nphi_12 = "
          "0\nphi_jl = 0\n"
          "theta_jn = 0.3\nra = 1.9\ndec = -1.2\npsi = 1\nluminosity_distance = PowerLaw(2, 1500, 4000)\n"
          "geocent_time = Uniform(1126259462.381, 1126259462.401)"));
  const app::Json set = json(
      "gw dataset --waveforms 3000 --basis-draws 300 --basis 20 --vectors 6 --out set" + event + segment);
  BOOST_TEST(set["mismatch"]["built"]["median"].number() < 1e-5);
  BOOST_TEST(set["mismatch"]["kept"]["median"].number() > set["mismatch"]["built"]["median"].number());
  check_refused("gw train --dataset set --out m" + event, "already fixes the event");
  const app::Json trained = json(
      "gw train --dataset set --out m --epochs 30 --batch 128 --transforms 2 --blocks 1 --hidden 48 --rate "
      "5e-3");
  BOOST_TEST(trained["held_out_loss"].number() < trained["first_held_out_loss"].number() - 1.5);

  std::string data =
      inject("--set chirp_mass=36 --set luminosity_distance=2000 --set geocent_time=1126259462.395");
  const app::Json results = json(infer + "m " + data.substr(0, data.find("--trigger")));
  const std::vector<double> masses = io::read_table("run/flow_samples.csv", {"ra"}).numbers("chirp_mass");
  BOOST_TEST(std::abs(inference::mean(masses) - 36) < 2.5);
  BOOST_TEST(std::sqrt(inference::variance(masses)) < 3);
  check_against_sampler(results, data);
}

// Format version 1, from `gw dataset --waveforms 200 --basis-draws 20 --basis 3 --vectors 3 --f-max 64`.
BOOST_AUTO_TEST_CASE(a_stored_training_set_still_teaches) {
  const app::Json trained =
      json("gw train --out m --epochs 10 --batch 20 --transforms 1 --hidden 8 --rate 1e-2 --dataset " +
           fixture("waveforms.safetensors").string());
  BOOST_TEST(trained["examples"].number() == 10 * 180);
  const std::vector<app::Json> losses = trained["training_loss"].items();
  BOOST_TEST(losses.back().number() < losses.front().number() - 0.5);
}

BOOST_AUTO_TEST_CASE(a_binarys_place_is_independent_of_it_in_every_epoch) {
  const auto set = app::gw::WaveformSet::load(fixture("waveforms.safetensors"));
  const app::gw::Lesson lesson = app::gw::paper_lesson(set, 0);
  constexpr Index stored = app::gw::WaveformSet::intrinsic;
  for (Index epoch = 0; epoch < 5; ++epoch) {
    const Tensor rows = lesson.examples(epoch)["parameters"];
    const Tensor scaled = (rows - mean(rows, 0)) / stddev(rows, 0);
    const Tensor correlations = matmul(transpose(slice(scaled, 1, 0, stored)), slice(scaled, 1, stored));
    BOOST_TEST(max(abs(correlations)).item() / static_cast<double>(rows.size(0)) < 0.35, "epoch " << epoch);
  }
}

BOOST_AUTO_TEST_CASE(calibration_ranks_each_truth_and_draws_its_figures) {
  const app::Json results =
      json("gw calibrate --injections 5 --draws 1e4 --max-moves 60 --out run --model " + stored);
  BOOST_TEST(results["corrected"]["p_values"].members().size() == 15);
  BOOST_TEST(results["corrected"]["combined_p_value"].number() > 0.001);
  const io::Table table = io::read_table("run/injections.csv", {"snr"});
  BOOST_TEST(inference::correlation(table.numbers("flow_rank_mass_1"),
                                    table.numbers("corrected_rank_mass_1")) > 0.8);
  for (const char* figure : {"pp_flow", "pp_corrected", "efficiency"})
    BOOST_TEST(std::filesystem::exists(fmt::format("run/{}.svg", figure)));
}

BOOST_AUTO_TEST_CASE(the_study_runs_offline_and_a_barely_trained_flow_still_gives_the_right_answer) {
  const app::Json results = json(
      "gw reproduce --injection --preset quick --epochs 1 --hidden 4 --transforms 1 --rate 1e-6 --out study "
      "--f-min 25 --f-max 256");
  BOOST_TEST(results["infer"]["correction"].text() == "tempering");
  BOOST_TEST(results["flow_against_sampler"]["largest_divergence"].number() > 0.1);
  BOOST_TEST(results["corrected_against_sampler"]["largest_divergence"].number() < 0.005);
  BOOST_TEST(contains(io::read_file("study/report.html"), "This is not GW150914"));
}

BOOST_AUTO_TEST_SUITE_END()
