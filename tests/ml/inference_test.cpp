#include <cmath>
#include <numbers>

#include <orrery/core/threads.hpp>
#include <orrery/ml/inference/chains.hpp>
#include <orrery/ml/inference/mixture.hpp>
#include <orrery/ml/inference/prior.hpp>
#include <orrery/ml/inference/smc.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "check.hpp"

using namespace orrery;
using namespace orrery::inference;
using std::numbers::pi;

namespace {

double gaussian(Point x, double centre, double width) {
  double exponent = 0;
  for (const double value : x) exponent -= (value - centre) * (value - centre) / (2 * width * width);
  return std::exp(exponent) / std::pow(2 * pi * width * width, static_cast<double>(x.size()) / 2);
}

// Its evidence is 5, of which a tenth lies in the narrower mode.
const Target two_modes{
    4,
    [](Point x) { return std::log(0.5 * gaussian(x, 0.25, 0.02) + 4.5 * gaussian(x, 0.7, 0.04) + 1e-300); }};

double share_below(const std::vector<double>& values, double limit) {
  return static_cast<double>(std::ranges::count_if(values, [&](double x) { return x < limit; })) /
         static_cast<double>(values.size());
}

Chains tempered_chains(const Target& target, Index particles) {
  std::vector<Samples> runs(2);
  for (int run = 0; run < 2; ++run)
    runs[run] = temper(target, {.particles = particles}, RandomStream(run)).samples;
  return Chains::pool(runs);
}

}  // namespace

BOOST_AUTO_TEST_CASE(few_quantiles_or_many_are_numpys) {
  const std::vector<double> values{7, 1, 16, 4, 2, 11, 1, 22, 29};
  BOOST_TEST(quantiles(values, {0.5625, 0, 1}) == (std::vector<double>{9, 1, 29}));
  BOOST_TEST(quantiles(values, {0.5625, 0, 1, 0.25, 0.9375}) == (std::vector<double>{9, 1, 29, 2, 25.5}));
}

BOOST_AUTO_TEST_CASE(each_quantile_undoes_the_integral_of_its_density) {
  for (const Distribution& distribution :
       {Distribution::uniform(-1, 3), Distribution::sine(0.2, pi), Distribution::cosine(-1.5708, 1),
        Distribution::power_law(2, 0, 9), Distribution::power_law(-1, 2, 50),
        Distribution::power_law(-2.3, 5, 80),
        Distribution::tabulated([](double x) { return std::exp(-x); }, 1, 6)}) {
    for (const double probability : {0.03, 0.5, 1.0}) {
      const double step = (distribution.quantile(probability) - distribution.minimum()) / 4000;
      double integral = 0;
      for (int cell = 0; cell < 4000; ++cell)
        integral += step * distribution.density(distribution.minimum() + (cell + 0.5) * step);
      BOOST_TEST(std::abs(integral - probability) < 1e-5);
      BOOST_TEST(std::abs(distribution.cumulative(distribution.quantile(probability)) - probability) < 1e-12);
    }
    BOOST_TEST(distribution.density(distribution.maximum() + 0.01) == 0);
  }
  CHECK_THROWS_WITH(Distribution::uniform(2, 1), "must be below");
  CHECK_THROWS_WITH(Distribution::sine(0, 180), "radians");
  CHECK_THROWS_WITH(Distribution::power_law(-1, 0, 1), "cannot run from");
}

BOOST_AUTO_TEST_CASE(a_constrained_prior_is_normalised_again) {
  const Distribution unit = Distribution::uniform(0, 1);
  const Prior prior({{"a", unit}, {"c", Distribution::fixed(7)}, {"b", unit}},
                    [](Point x) { return x[0] > 2 * x[2]; });
  BOOST_TEST(prior.dimensions() == 2);
  BOOST_TEST(std::abs(prior.log_density(std::array{0.9, 7.0, 0.1}) - std::log(4)) < 0.02);
  BOOST_TEST(std::isinf(prior.log_density(std::array{0.1, 7.0, 0.9})));
  // The mean of a over the triangle is 2/3.
  const Target target = prior.posterior([](Point x) { return std::log(x[0] * x[1]); });
  BOOST_TEST(std::abs(temper(target, {}, RandomStream()).log_evidence - std::log(14.0 / 3)) < 0.1);
  CHECK_THROWS_WITH(Prior({{"a", unit}}, [](Point x) { return x[0] > 2; }), "allow only 0");
}

BOOST_AUTO_TEST_CASE(tempering_weighs_unequal_modes) {
  const Tempered run = temper(two_modes, {.particles = 2000}, RandomStream(3));
  BOOST_TEST(std::abs(run.log_evidence - std::log(5)) < 0.2);
  BOOST_TEST(std::abs(share_below(run.samples.coordinate(0), 0.45) - 0.1) < 0.03);
}

// The evidence is by quadrature.
BOOST_AUTO_TEST_CASE(the_egg_box_has_its_known_evidence) {
  const Target egg_box{
      2, [](Point x) { return std::pow(2 + std::cos(5 * pi * x[0]) * std::cos(5 * pi * x[1]), 5); }};
  const Chains chains =
      extend(egg_box, tempered_chains(egg_box, 1000), {.effective_samples = 4000}, RandomStream());
  BOOST_TEST(std::abs(estimate_evidence(egg_box, chains, 20000, RandomStream()).evidence.log_value -
                      235.856) < 0.05);
  // Of its 12.5 whole peaks, 1.25 lie on the left edge and 2.5 at 0.2.
  BOOST_TEST(std::abs(share_below(chains.samples.coordinate(0), 0.3) - 3.75 / 12.5) < 0.03);
}

BOOST_AUTO_TEST_CASE(a_start_other_than_the_prior_changes_only_the_route) {
  const Samples near_one_mode =
      temper({4, [](Point x) { return std::log(gaussian(x, 0.3, 0.15)); }}, {}, RandomStream()).samples;
  const Mixture broad(near_one_mode, {}, RandomStream());
  const Mixture sharp(temper(two_modes, {.particles = 100}, RandomStream()).samples, {}, RandomStream());
  const Either start(0.1, sharp, broad);
  const Tempered run = temper(two_modes, {.particles = 2000, .start = &start}, RandomStream());
  BOOST_TEST(std::abs(run.log_evidence - std::log(5)) < 0.3);
  BOOST_TEST(std::abs(share_below(run.samples.coordinate(0), 0.45) - 0.1) < 0.03);
}

BOOST_AUTO_TEST_CASE(runs_that_found_different_modes_are_extended_until_they_agree) {
  std::vector<Samples> runs;
  for (const auto& [centre, width] : {std::pair(0.25, 0.02), std::pair(0.7, 0.04)}) {
    const Target one_mode{4, [=](Point x) { return std::log(gaussian(x, centre, width) + 1e-300); }};
    runs.push_back(temper(one_mode, {.particles = 500}, RandomStream()).samples);
  }
  BOOST_TEST(!diagnose(Chains::pool(runs)).runs_agree);
  const Extension goal{.effective_samples = 3000};
  const Chains chains = extend(two_modes, Chains::pool(runs), goal, RandomStream());
  BOOST_TEST(goal.is_met(diagnose(chains)));
  BOOST_TEST(std::abs(share_below(chains.samples.coordinate(0), 0.45) - 0.1) < 0.025);
  const Evidence evidence = estimate_evidence(two_modes, chains, 10000, RandomStream()).evidence;
  BOOST_TEST(evidence.error < 0.02);
  BOOST_TEST(std::abs(evidence.log_value - std::log(5)) < 4 * evidence.error);

  const Chains cut_short =
      extend(two_modes, Chains::pool(runs), {.effective_samples = 4900, .most_moves = 10}, RandomStream());
  BOOST_TEST(cut_short.moves == 10);
  BOOST_TEST(diagnose(cut_short).effective_samples < 4900);
}

BOOST_AUTO_TEST_CASE(a_mode_may_straddle_the_ends_of_a_periodic_coordinate) {
  const Target ring{2, [](Point x) { return 30 * std::cos(2 * pi * x[0]) + std::log(2 * x[1]); }, {0}};
  const Samples samples = temper(ring, {.particles = 2000}, RandomStream()).samples;
  const Mixture mixture(samples, ring.periodic, RandomStream());
  const WeightSummary summary =
      summarise_weights(importance_sample(ring, &mixture, 20000, RandomStream()).log_weights);
  BOOST_TEST(summary.efficiency > 0.7);
  BOOST_TEST(std::abs(summary.evidence.log_value - std::log(std::cyl_bessel_i(0, 30))) <
             4 * summary.evidence.error);
}

BOOST_AUTO_TEST_CASE(samples_do_not_depend_on_the_threads) {
  const auto sample = [](int count) {
    set_threads(count);
    return extend(two_modes, tempered_chains(two_modes, 100), {.effective_samples = 300}, RandomStream())
        .samples.points;
  };
  BOOST_TEST((sample(1) == sample(0)));
}

BOOST_AUTO_TEST_CASE(weights_are_summarised_and_resampled) {
  const std::vector<double> log_weights{1000 + std::log(3), -HUGE_VAL, 1000, std::nan("")};
  const WeightSummary summary = summarise_weights(log_weights);
  BOOST_TEST(std::abs(summary.evidence.log_value - 1000) < 1e-12);
  BOOST_TEST(std::abs(summary.effective_samples - 1.6) < 1e-12);
  BOOST_TEST(std::abs(summary.efficiency - 0.4) < 1e-12);
  BOOST_TEST(std::abs(summary.largest_weight - 0.75) < 1e-12);
  BOOST_TEST(resample(log_weights, 4, RandomStream()) == (std::vector<Index>{0, 0, 0, 2}));
  CHECK_THROWS_WITH(resample(std::vector<double>{-INFINITY}, 1, RandomStream()), "every weight is zero");
  CHECK_THROWS_WITH(temper({1, [](Point) { return NAN; }}, {.particles = 16}, RandomStream()),
                    "zero at all but 0");
}

BOOST_AUTO_TEST_CASE(p_values_match_scipys) {
  for (const auto& [power, exact] : {std::pair(1.1, 0.99523), {1.3, 0.24022}, {1.6, 0.0034366}}) {
    std::vector<double> values(100);
    for (int rank = 0; rank < 100; ++rank) values[99 - rank] = std::pow((rank + 0.5) / 100, power);
    BOOST_TEST(std::abs(uniformity_p_value(values) / exact - 1) < 0.02);
  }
  BOOST_TEST(std::abs(combined_p_value(std::vector{0.1, 0.5, 0.02}) - 0.0317662968) < 1e-9);
}

BOOST_AUTO_TEST_CASE(divergence_and_effective_size_match_their_theory) {
  RandomStream random;
  std::vector<double> first(40000);
  std::vector<double> shifted(first.size());
  std::ranges::generate(first, [&] { return random.normal(); });
  std::ranges::generate(shifted, [&] { return random.normal() + 0.3; });
  // A small shift d gives d^2 / 8, of which 20 bins see 98%.
  BOOST_TEST(std::abs(jensen_shannon(shifted, first) - 0.011) < 0.0015);
  BOOST_TEST(jensen_shannon(first, first) == 0);
  BOOST_TEST(std::abs(jensen_shannon(std::vector(9, 2.0), std::vector(9, 1.0)) - std::numbers::ln2) < 1e-12);

  BOOST_TEST(effective_samples(first, 4) > 38000);
  for (std::size_t row = 1; row < first.size(); row += 2) first[row] = first[row - 1];
  BOOST_TEST(std::abs(effective_samples(first, 4) - 20000) < 1000);
}
