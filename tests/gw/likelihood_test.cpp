#include <numbers>

#include <orrery/ml/inference/statistics.hpp>
#include <orrery/physics/gw/marginaliser.hpp>
#include <orrery/physics/gw/matched_filter.hpp>

#include "support.hpp"

namespace {

using std::numbers::pi;

Likelihood observe(const Parameters& source, int rate, bool with_noise) {
  const Conditioning conditioning{.trigger = trigger};
  Observation observation{conditioning, conditioning.grid()};
  const auto model = make_waveform("IMRPhenomPv2");
  for (const char* name : {"H1", "L1"}) {
    Strain strain = simulated_noise(name, 16, rate);
    if (!with_noise) std::ranges::fill(strain.samples, 0.0);
    add_signal(strain, detector(name), *model, source, 20);
    observation.segments.push_back(condition(detector(name), strain, design_psd(), conditioning));
  }
  return {observation, model};
}

double log_volume_prior(double distance) { return std::log(3 * distance * distance / (1e9 - 1e3)); }

struct Moments {
  double log_evidence, distance, log_likelihood;
};

// Plain sums over a grid of distances, from 10 to 1000 Mpc, and phases.
Moments by_brute_force(const Overlap& overlap, int phases) {
  constexpr int distances = 3000;
  const double shift = std::norm(overlap.data) / (2 * overlap.self);
  std::array<long double, 3> sums{};
  for (int row = 0; row < distances; ++row) {
    const double distance = 10 * std::pow(100, (row + 0.5) / distances);
    const double prior = std::exp(log_volume_prior(distance)) * distance * std::log(100) / distances / phases;
    for (int turn = 0; turn < phases; ++turn) {
      const double value = (overlap.data.real() * std::cos(2 * pi * turn / phases)) / distance -
                           overlap.self / (2 * distance * distance);
      const double weight = prior * std::exp(value - shift);
      sums = {sums[0] + weight, sums[1] + weight * distance, sums[2] + weight * value};
    }
  }
  return {shift + static_cast<double>(std::log(sums[0])), static_cast<double>(sums[1] / sums[0]),
          static_cast<double>(sums[2] / sums[0])};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(likelihoods)

BOOST_AUTO_TEST_CASE(three_detectors_match_bilby) {
  const auto model = make_waveform("IMRPhenomPv2", 30);
  const auto [table, sources] = app::gw::read_sources(fixture("likelihood.csv"), parameter_fields, *model);
  const Conditioning conditioning{
      .trigger = 1187008882.4, .duration = 4, .post_trigger = 1, .f_min = 16, .f_max = 512};
  Observation observation{conditioning, conditioning.grid()};
  std::vector<double> psd(observation.grid.size());
  for (Index bin = 0; bin < observation.grid.size(); ++bin)
    psd[bin] = 1e-47 * (1 + std::pow(50 / observation.grid[bin], 4));
  for (const char* name : {"H1", "L1", "V1"})
    observation.segments.push_back(
        {&detector(name), conditioning.start(), std::vector<std::complex<double>>(psd.size()), psd});
  const Likelihood silent(observation, model);
  for (int index = 0; index < 3; ++index)
    observation.segments[index].strain = silent.strain(index, sources[0]);

  const Likelihood likelihood(observation, model);
  for (Index row = 0; row < table.rows(); ++row) {
    const double expected = table.numbers("log_likelihood_ratio")[row];
    BOOST_TEST(
        std::abs(likelihood.log_likelihood_ratio(sources[row]) - expected) < 0.02 + 2e-4 * std::abs(expected),
        table.where(row));
  }
}

BOOST_AUTO_TEST_CASE(an_injection_comes_back_whole_at_either_rate) {
  for (const int rate : {4096, 16384}) {
    const Overlap overlap = observe(typical_source, rate, false).overlap(typical_source);
    BOOST_TEST(overlap.self > 200);
    BOOST_TEST(std::abs(overlap.data / overlap.self - 1.0) < 1e-4);
  }
}

BOOST_AUTO_TEST_CASE(the_heterodyned_likelihood_closes_on_the_exact_one) {
  const Likelihood exact = observe(typical_source, 4096, true);
  RandomStream random;
  std::vector<Signal> nearby;
  for (int draw = 0; draw < 60; ++draw) {
    Parameters source = typical_source;
    for (const auto& [name, member] : waveform_fields) source.*member *= 1 + 0.04 * random.normal();
    source.geocent_time += 0.002 * random.normal();
    nearby.push_back(exact.signal(source));
  }
  const double snr = std::sqrt(exact.overlap(typical_source).self);
  for (const auto& [tolerance, most_nodes] :
       {std::pair(1e-2, 60), std::pair(1e-3, 120), std::pair(1e-5, 400)}) {
    const Likelihood fast = exact.heterodyned(std::span(nearby).first(30), tolerance, std::array{63.0, 63.5});
    BOOST_TEST(fast.grid().size() < most_nodes);
    BOOST_TEST((fast.grid()[fast.grid().bin_of(63)] == 63 && fast.grid()[fast.grid().bin_of(63.5)] == 63.5));
    double squares = 0;
    for (const Signal& unseen : std::span(nearby).last(30))
      squares +=
          std::pow(fast.log_likelihood_ratio(unseen.source) - exact.log_likelihood_ratio(unseen.source), 2);
    BOOST_TEST(std::sqrt(squares / 30) < tolerance * snr * snr);
  }
}

BOOST_AUTO_TEST_CASE(the_matched_filter_finds_each_arrival) {
  Parameters late = typical_source;
  late.geocent_time += 0.06;
  const Likelihood exact = observe(late, 4096, false);
  const MatchedFilter::Match match =
      MatchedFilter(exact, trigger - 0.1, trigger + 0.1).best_match(typical_source);
  BOOST_TEST(std::abs(match.score / exact.log_likelihood_ratio(late) - 0.97) < 0.03);
  for (const int index : {0, 1})
    BOOST_TEST(std::abs(match.signal.arrivals[index] - exact.signal(late).arrivals[index]) < 1e-3);
}

BOOST_AUTO_TEST_CASE(marginals_and_draws_match_brute_force) {
  // The matched SNR, and the distance that it points to: within the prior, and past each end.
  for (const auto& [snr, distance] :
       {std::pair(0.5, 3000.0), {5, 60}, {8, 30}, {24, 400}, {60, 150}, {20, 1300}, {20, 8}}) {
    for (const bool over_phase : {true, false}) {
      const double norm = snr * distance;
      const Moments expected = by_brute_force({snr * norm, norm * norm}, over_phase ? 256 : 1);
      const Overlap overlap{std::polar(snr * norm, over_phase ? 2.0 : 0.0), norm * norm};
      const Marginaliser marginaliser(10, 1000, log_volume_prior, over_phase);
      BOOST_TEST(std::abs(marginaliser.log_likelihood_ratio(overlap) - expected.log_evidence) < 5e-3,
                 snr << " at " << distance);

      RandomStream random;
      std::vector<double> distances;
      std::vector<double> values;
      for (int draw = 0; draw < 2000; ++draw) {
        const Marginaliser::Draw drawn = marginaliser.draw(overlap, random);
        distances.push_back(drawn.distance);
        values.push_back((overlap.data * std::polar(1 / drawn.distance, 2 * drawn.phase_shift)).real() -
                         overlap.self / (2 * std::pow(drawn.distance, 2)));
      }
      BOOST_TEST(std::abs(inference::mean(distances) - expected.distance) <
                 0.1 * std::sqrt(inference::variance(distances)));
      BOOST_TEST(std::abs(inference::mean(values) - expected.log_likelihood) <
                 0.1 * std::sqrt(inference::variance(values)));
    }
  }
  const Marginaliser fixed(100, 100, nullptr, true);
  BOOST_TEST(std::abs(fixed.log_likelihood_ratio({{0, 900}, 1e5}) - (std::log(std::cyl_bessel_i(0, 9)) - 5)) <
             1e-6);
  BOOST_TEST(std::abs(Marginaliser(10, 1000, log_volume_prior, true).log_likelihood_ratio({})) < 1e-5);
}

BOOST_AUTO_TEST_SUITE_END()
