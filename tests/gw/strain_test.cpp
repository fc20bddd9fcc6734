#include <numbers>

#include <fmt/core.h>

#include <orrery/core/io/npy.hpp>
#include <orrery/ml/inference/statistics.hpp>
#include <orrery/physics/gw/noise_estimate.hpp>

#include "scratch.hpp"
#include "support.hpp"

namespace {

const Conditioning short_segment{.trigger = trigger, .duration = 4, .f_max = 400};

// The true PSD over the estimate, from 20 to 400 Hz.
std::vector<double> truth_over(const NoiseEstimate& estimate, const Conditioning& conditioning) {
  std::vector<double> ratios = design_psd().on(conditioning.grid());
  std::ranges::transform(ratios, estimate.psd.on(conditioning.grid()), ratios.begin(), std::divides{});
  return ratios;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(strains, Scratch)

BOOST_AUTO_TEST_CASE(every_format_gives_the_same_strain) {
  const Strain strain = simulated_noise("L1", 2, 512);
  std::string one_column;
  std::string two_columns;
  std::vector<double> pairs;
  for (Index sample = 0; sample < 1024; ++sample) {
    one_column += fmt::format("{}\n", strain.samples[sample]);
    two_columns += fmt::format("{:.6f},{}\n", strain.time(sample), strain.samples[sample]);
    pairs.insert(pairs.end(), {strain.time(sample), strain.samples[sample]});
  }
  std::string european = two_columns;
  std::ranges::replace(european, ',', ';');
  std::ranges::replace(european, '.', ',');
  write_strain(path("a.hdf5"), strain, "test");
  io::write_file(path("b.txt"),
                 "# Gravitational wave strain for GW150914_R1 for L1 (see http://losc.ligo.org)\n"
                 "# This file has 512 samples per second\n# starting GPS 1126259461 duration 2\n" +
                     one_column);
  io::write_file(path("L-L1_TAG-1126259461-2.txt"), one_column);
  io::write_file(path("c.csv"), "time,strain\n" + two_columns);
  io::write_file(path("d.csv"), european);
  io::save_npy(path("e.npy"), tensor(pairs, {1024, 2}));
  for (const char* name : {"a.hdf5", "b.txt", "L-L1_TAG-1126259461-2.txt", "c.csv", "d.csv", "e.npy"}) {
    const Strain read = read_strain(path(name));
    BOOST_TEST((read.start == strain.start && read.rate == 512 && read.samples == strain.samples), name);
    BOOST_TEST(read.detector == (name[0] < 'c' ? "L1" : ""), name);
    const Strain part = read_strain(path(name), {strain.start + 1, strain.start + 1.5});
    BOOST_TEST((part.start == strain.start + 1 && part.samples.size() == 256 &&
                part.samples[0] == strain.samples[512]),
               name);
  }

  io::save_npy(path("bare.npy"), tensor(strain.samples));
  CHECK_THROWS_WITH(read_strain(path("bare.npy")), "has no times");
  BOOST_TEST(read_strain(path("bare.npy"), {.start = 5, .rate = 512}).end() == 7);
  CHECK_THROWS_WITH(read_strain(path("a.hdf5"), {0, 100}), "outside the file");
  io::write_file(path("cut.hdf5"), contents(path("a.hdf5")).substr(0, 5000));
  CHECK_THROWS_WITH(read_strain(path("cut.hdf5")), "cut short");
}

BOOST_AUTO_TEST_CASE(missing_rows_become_a_gap) {
  io::write_file(path("gap.txt"), "10.0 1\n10.25 2\n10.5 3\n11.25 4\n11.5 5\n");
  const Strain strain = read_strain(path("gap.txt"));
  BOOST_TEST((strain.rate == 4 && strain.samples.size() == 7 && std::isnan(strain.samples[3]) &&
              strain.samples[5] == 4));
  io::write_file(path("uneven.txt"), "10.0 1\n10.25 2\n10.6 3\n10.75 4\n11 5\n");
  CHECK_THROWS_WITH(read_strain(path("uneven.txt")), "evenly spaced");
}

BOOST_AUTO_TEST_CASE(a_bad_segment_is_refused_by_its_cause) {
  const Strain clean = simulated_noise("H1", 16, 1024);
  const auto condition_as = [&](const Strain& strain, const char* name, const Conditioning& how) {
    condition(detector(name), strain, design_psd(), how);
  };
  CHECK_THROWS_WITH(condition_as(clean, "L1", short_segment), "swapped");
  CHECK_THROWS_WITH(condition_as(clean, "H1", {.trigger = trigger + 9, .f_max = 400}), "is outside the file");
  CHECK_THROWS_WITH(condition_as(clean, "H1", {.trigger = trigger - 4, .f_max = 400}), "shorten --duration");
  CHECK_THROWS_WITH(condition_as(clean, "H1", {.trigger = trigger}), "nothing above 512 Hz");
  Strain spoilt = clean;
  std::fill_n(spoilt.samples.begin() + 8192, 100, 0.0);
  CHECK_THROWS_WITH(condition_as(spoilt, "H1", short_segment), "a run of zeros");
  spoilt.samples[7168] = NAN;
  CHECK_THROWS_WITH(condition_as(spoilt, "H1", short_segment),
                    "(NaN or missing samples) at GPS 1126259461.000");
}

BOOST_AUTO_TEST_CASE(a_psd_must_be_one_and_cover_the_band) {
  Psd psd = design_psd();
  write_psd(path("psd.txt"), psd);
  BOOST_TEST(read_psd(path("psd.txt")).values == psd.values);
  for (double& value : psd.values) value = std::sqrt(value);
  write_psd(path("asd.txt"), psd);
  CHECK_THROWS_WITH(read_psd(path("asd.txt")), "amplitudes");
  CHECK_THROWS_WITH((Psd{{30, 500}, {1, 1}}.on(short_segment.grid())), "covers 30 to 500 Hz");
  CHECK_THROWS_WITH((Psd{{20, 500}, {0, 1}}.on(short_segment.grid())), "must be positive");
}

BOOST_AUTO_TEST_CASE(whitened_noise_has_unit_variance) {
  const Conditioning conditioning{
      .trigger = trigger, .duration = 16, .post_trigger = 8, .roll_off = 0.1, .f_max = 400};
  const Observation observation{conditioning, conditioning.grid()};
  const Segment segment =
      condition(detector("H1"), simulated_noise("H1", 32, 1024), design_psd(), conditioning);
  BOOST_TEST(std::abs(inference::variance(observation.whitened_series(segment.strain, segment, 400).samples) -
                      1) < 0.05);
}

// Stretches of 128 s overlap by 16 s, from 112 s on.
BOOST_AUTO_TEST_CASE(long_noise_is_the_same_where_its_stretches_join) {
  const Strain strain = simulated_noise("H1", 300, 1024);
  for (const double middle : {104, 120, 136, 232, 290}) {
    const Conditioning conditioning{
        .trigger = strain.start + middle, .duration = 16, .post_trigger = 8, .roll_off = 0.1, .f_max = 400};
    const Observation observation{conditioning, conditioning.grid()};
    const Segment segment = condition(detector("H1"), strain, design_psd(), conditioning);
    const double variance =
        inference::variance(observation.whitened_series(segment.strain, segment, 400).samples);
    BOOST_TEST(std::abs(variance - 1) < 0.05, middle << " s: " << variance);
  }
}

BOOST_AUTO_TEST_CASE(a_long_file_gives_the_median_despite_gaps_and_a_glitch) {
  Strain strain = simulated_noise("H1", 512, 1024);
  std::fill_n(strain.samples.begin() + 30000, 9000, NAN);
  strain.samples[100000] = 1e-18;
  const NoiseEstimate estimate = estimate_noise(strain, short_segment);
  BOOST_TEST((!estimate.is_smoothed && estimate.segments > 120));
  BOOST_TEST(std::abs(inference::quantiles(truth_over(estimate, short_segment), {0.5})[0] - 1) < 0.03);
}

// What counts is the mean of truth / estimate, by which SNR^2 is overstated, and its scatter. For a median of
// three segments the mean is 1.4 and the scatter is larger still.
BOOST_AUTO_TEST_CASE(a_short_file_gives_a_smooth_estimate_that_keeps_its_lines) {
  const Conditioning conditioning{.trigger = trigger, .f_max = 400};
  Strain strain = simulated_noise("H1", 32, 1024);
  const std::vector<double> ratios = truth_over(estimate_noise(strain, conditioning), conditioning);
  BOOST_TEST(std::abs(inference::mean(ratios) - 1) < 0.04);
  BOOST_TEST(std::sqrt(inference::variance(ratios)) < 0.1);

  for (Index sample = 0; sample < std::ssize(strain.samples); ++sample)
    strain.samples[sample] +=
        1e-22 * std::sin(2 * std::numbers::pi * 60 * static_cast<double>(sample) / 1024);
  strain.samples[1024] = 1e-19;
  const NoiseEstimate estimate = estimate_noise(strain, conditioning);
  BOOST_TEST(std::abs(estimate.psd.at(60) / (1e-44 / 2 * 8) - 1) < 0.15);
  BOOST_TEST(std::abs(inference::mean(truth_over(estimate, conditioning)) - 1) < 0.06);
  CHECK_THROWS_WITH(estimate_noise(simulated_noise("H1", 16, 1024), conditioning), "no stretch of 8 s");
}

BOOST_AUTO_TEST_SUITE_END()
