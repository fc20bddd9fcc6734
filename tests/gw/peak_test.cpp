// The template bank, and the small flow's coordinates around its peak.

#include <numbers>

#include <orrery/ml/inference/importance.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "gw/flow/chart.hpp"
#include "gw/flow/setup.hpp"
#include "gw/marginal_posterior.hpp"
#include "support.hpp"

using namespace orrery::app::gw;

namespace {

Setup setup_for(const std::string& detectors, const std::string& changes = "chirp_mass = Uniform(15, 60)") {
  Setup setup{{.trigger = trigger, .duration = 4, .post_trigger = 1, .f_max = 512},
              {},
              {},
              SourcePrior::parse(prior_text(changes), "prior", trigger)};
  for (const std::string& name : detector_names(detectors)) setup.psds[name] = design_psd();
  return setup;
}

Likelihood without_noise(const Setup& setup, const Parameters& source) {
  Observation observation = setup.silence();
  const Likelihood silent = setup.likelihood(observation);
  for (int index = 0; index < std::ssize(observation.segments); ++index)
    observation.segments[index].strain = silent.strain(index, source);
  return setup.likelihood(observation);
}

// As training makes it: on the nodes alone.
Peak peak_on_nodes(const TemplateBank& bank, const Likelihood& event, const Parameters& source) {
  const Polarisations wave = event.waveform()(source, bank.grid());
  const TemplateBank::Form form = bank.form_of(wave);
  const Index nearest = bank.nearest(form, chirp_mass(source));
  const double origin = event.signal(source).arrivals[0] + bank.delay(form, nearest);
  TemplateBank::ByDetector<Response> responses{};
  for (int index = 0; index < bank.detectors(); ++index) {
    responses[index] = event.response(index, source, event.frame(source));
    responses[index].delay -= origin - event.observation().segments[index].start;
  }
  return bank.climb(bank.record(wave, responses, origin), nearest);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(peaks)

BOOST_AUTO_TEST_CASE(a_template_is_found_with_its_mass_snr_and_delays) {
  Parameters source{.theta_jn = 0.5,
                    .luminosity_distance = 900,
                    .ra = 1,
                    .dec = 0.4,
                    .psi = 1,
                    .geocent_time = trigger + 0.07};
  set_masses(source, 27, 1);
  const Likelihood event = without_noise(setup_for("H1,L1,V1"), source);
  const TemplateBank bank(event, 10, 80);
  const Peak peak = bank.search(event, trigger - 0.1, trigger + 0.1);
  BOOST_TEST(std::abs(static_cast<double>(peak.index) - bank.place_of(27)) < 1);
  BOOST_TEST(std::abs(peak.snr / std::sqrt(event.overlap(source).self) - 1) < 0.005);
  const auto arrivals = event.signal(source).arrivals;
  for (const int other : {1, 2})
    BOOST_TEST(std::abs(peak.views[other].time - peak.views[0].time - (arrivals[other] - arrivals[0])) <
               5e-5);
}

BOOST_AUTO_TEST_CASE(real_strain_and_simulations_on_the_nodes_give_the_same_peak) {
  const Likelihood event = without_noise(setup_for("H1,L1"), typical_source);
  const TemplateBank bank(event, 10, 80);
  const Peak searched = bank.search(event, trigger - 0.1, trigger + 0.1);
  const Peak simulated = peak_on_nodes(bank, event, typical_source);
  BOOST_TEST(std::abs(searched.index - simulated.index) <= 1);
  for (const int detector : {0, 1}) {
    BOOST_TEST(std::abs(searched.views[detector].time - simulated.views[detector].time) < 1e-4);
    for (Index order = 0; order < TemplateBank::orders; ++order)
      BOOST_TEST(std::abs(searched.views[detector].coefficients[order] -
                          simulated.views[detector].coefficients[order]) < 0.05 * searched.snr);
  }
}

BOOST_AUTO_TEST_CASE(noise_in_real_strain_has_unit_variance_in_the_coefficients) {
  const Setup setup = setup_for("H1");
  const TemplateBank bank(setup.likelihood(setup.silence()), 27, 33);
  Parameters source{.luminosity_distance = 1000, .ra = 1.9, .dec = -0.9, .geocent_time = trigger};
  set_masses(source, 30, 1);
  std::vector<double> parts;
  for (int seed = 0; seed < 40; ++seed) {
    const Peak peak =
        bank.search(setup.likelihood(setup.simulate(source, RandomStream(seed))), trigger, trigger);
    for (const auto& value : std::span(peak.views[0].coefficients).subspan(5))
      parts.insert(parts.end(), {value.real(), value.imag()});
  }
  BOOST_TEST(std::abs(inference::variance(parts) - 1) < 0.15);
}

BOOST_AUTO_TEST_CASE(placing_undoes_locating_for_any_detectors_and_prior) {
  for (const auto& [detectors, changes] :
       {std::pair("H1,L1", "mass_1 = Uniform(20, 60)\nmass_2 = Uniform(20, 60)\nphi_12 = 1"),
        {"H1,L1,V1", "chirp_mass = Uniform(15, 60)\nphi_12 = 1\nphase = 2"},
        {"L1",
         "chirp_mass = Uniform(15, 60)\nphi_12 = 1\nmass_ratio = 0.5\na_2 = 0\ngeocent_time = "
         "1126259462.4"}}) {
    const Setup setup = setup_for(detectors, changes);
    const Likelihood silence = setup.likelihood(setup.silence());
    const Chart chart(silence, setup.prior);
    RandomStream random;
    for (int draw = 0; draw < 20; ++draw) {
      Parameters source = setup.prior.draw(random);
      source.luminosity_distance = 1000;
      const Peak peak = peak_on_nodes(chart.bank(), silence, source);
      std::vector<float> point(chart.dimensions());
      chart.locate(source, chart.bank().form_of(silence.waveform()(source, chart.bank().grid())), peak,
                   point);
      const auto [placed, density] =
          chart.place(std::vector<double>(point.begin(), point.end()), peak, random);
      BOOST_TEST(density > 0);
      for (const auto& [name, member] : parameter_fields) {
        const bool is_left_out = member == &Parameters::luminosity_distance || member == &Parameters::phase ||
                                 member == &Parameters::psi;
        BOOST_TEST((is_left_out || std::abs(placed.*member - source.*member) < 1e-4),
                   detectors << ", " << name);
      }
    }
  }
}

// A very faint peak spreads the chart over the whole prior, so plain Monte Carlo can test its Jacobian.
BOOST_AUTO_TEST_CASE(the_density_in_the_chart_is_the_prior) {
  const Setup setup = setup_for("H1,L1", "mass_1 = Uniform(20, 60)\nmass_2 = Uniform(20, 60)");
  const Likelihood silence = setup.likelihood(setup.silence());
  const Chart chart(silence, setup.prior);
  Peak peak = peak_on_nodes(chart.bank(), silence, typical_source);
  peak.snr = 2;
  peak.views[0].snr = peak.views[1].snr = 0.05;
  RandomStream random;
  std::vector<Parameters> placed;
  std::vector<double> log_weights;
  for (int draw = 0; draw < 150000; ++draw) {
    std::vector<double> point(chart.dimensions());
    double log_proposal = 0;
    for (double& x : point) {
      x = random.normal();
      log_proposal -= (x * x + std::log(2 * std::numbers::pi)) / 2;
    }
    const auto [source, density] = chart.place(point, peak, random);
    placed.push_back(source);
    log_weights.push_back(std::log(density) - log_proposal);
  }
  BOOST_TEST(std::abs(inference::summarise_weights(log_weights).evidence.log_value) < 0.03);
  std::vector<Parameters> ours;
  std::vector<Parameters> drawn;
  for (const Index row : inference::resample(log_weights, 20000, random)) {
    ours.push_back(placed[row]);
    drawn.push_back(setup.prior.draw(random));
  }
  for (const char* name :
       {"mass_1", "mass_2", "a_1", "a_2", "tilt_1", "tilt_2", "chi_eff", "dec", "geocent_time"})
    BOOST_TEST(inference::jensen_shannon(to_table(ours).numbers(name), to_table(drawn).numbers(name)) < 0.002,
               name);
}

BOOST_AUTO_TEST_CASE(the_integral_over_psi_is_unbiased) {
  const Setup setup = setup_for("H1,L1,V1");
  Parameters source = typical_source;
  source.theta_jn = 1.3;
  const Likelihood event = setup.likelihood(setup.simulate(source, RandomStream()));
  const Coordinates coordinates(setup.prior, event);
  const MarginalPosterior marginal(event, setup.prior, coordinates);
  RandomStream random;
  std::vector<double> direct;
  std::vector<double> estimates;
  for (int point = 0; point < 400; ++point) {
    source.psi = std::numbers::pi * point / 400;
    direct.push_back(marginal.log_likelihood_ratio(source, event));
    estimates.push_back(marginal.integrate_psi(source, event, 25, random));
  }
  BOOST_TEST(std::ranges::max(direct) - std::ranges::min(direct) > 5);
  BOOST_TEST(std::abs(inference::summarise_weights(estimates).evidence.log_value -
                      inference::summarise_weights(direct).evidence.log_value) < 0.02);
}

BOOST_AUTO_TEST_SUITE_END()
