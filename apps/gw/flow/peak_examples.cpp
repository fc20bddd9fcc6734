#include "gw/flow/peak_examples.hpp"

#include <tbb/parallel_for.h>

#include <orrery/core/span.hpp>
#include <orrery/ml/inference/statistics.hpp>

#include "gw/flow/peak_context.hpp"

namespace orrery::app::gw {
namespace {

constexpr Index rows_per_task = 128;
// A waveform costs more than a place in the sky.
constexpr int places_per_binary = 4;

void add_noise(TemplateBank::Excerpt& data, std::span<const float> noise) {
  constexpr Index nodes = TemplateBank::nodes;
  for (Index detector = 0; detector < std::ssize(noise) / (2 * nodes); ++detector) {
    for (Index node = 0; node < nodes; ++node) {
      data.real[detector][node] += noise[2 * nodes * detector + node];
      data.imag[detector][node] += noise[2 * nodes * detector + nodes + node];
    }
  }
}

}  // namespace

PeakExamples::PeakExamples(const Setup& setup)
    : setup_(setup), silence_(setup.likelihood(setup.silence())), chart_(silence_, setup.prior) {
  const TemplateBank& bank = chart_.bank();
  RandomStream random;
  Polarisations wave;
  std::vector<double> snrs(1000);
  for (double& snr : snrs) {
    Parameters source = draw_binary(random, wave);
    snr = observe(source, wave, bank.form_of(wave), 0, random).norm();
  }
  loud_snr_ = std::min(loud_snr_, inference::quantiles(snrs, {0.9})[0]);
  if (loud_snr_ < 1)
    throw InputError(
        "nine in ten sources of this prior have an SNR below 1, so there is nothing to learn; are the PSDs "
        "and distances right?");
  context_size_ = std::ssize(peak_context(chart_, bank.climb({}, 0)));
}

Parameters PeakExamples::draw_binary(RandomStream& random, Polarisations& wave) const {
  Parameters source = setup_.prior.draw(random);
  source.luminosity_distance = 1;
  silence_.waveform().evaluate(source, chart_.bank().grid(), wave);
  return source;
}

TemplateBank::Excerpt PeakExamples::observe(Parameters& source, const Polarisations& wave,
                                            const TemplateBank::Form& form, Index nearest,
                                            RandomStream& random) const {
  const TemplateBank& bank = chart_.bank();
  setup_.draw_place(source, random);
  const WaveFrame frame = silence_.frame(source);
  TemplateBank::ByDetector<Response> responses{};
  double loudest = -1;
  double arrival = 0;
  for (int index = 0; index < bank.detectors(); ++index) {
    const auto [plus, cross, delay] = silence_.observation().segments[index].detector->response(frame);
    responses[index] = {plus / source.luminosity_distance, cross / source.luminosity_distance, delay};
    const double loudness = (plus * plus + cross * cross) * std::pow(bank.band(nearest, index).snr, 2);
    if (loudness > loudest) std::tie(loudest, arrival) = std::pair(loudness, delay);
  }
  // Real data are searched from an origin that is only near the peak, so here too it must not tell the truth.
  const double origin = arrival + bank.delay(form, nearest) + 2.5e-3 * (random.uniform() - 0.5);
  for (Response& response : responses) response.delay -= origin;
  return bank.record(wave, responses, source.geocent_time + origin);
}

Dataset PeakExamples::make(Index rows, const RandomStream& random) const {
  const TemplateBank& bank = chart_.bank();
  const Index noise_size = 2 * TemplateBank::nodes * bank.detectors();
  const BlankTensor points = blank_tensor({rows, dimensions()}, float32);
  const BlankTensor contexts = blank_tensor({rows, context_size_}, float32);
  const BlankTensor weights = blank_tensor({rows}, float32);
  tbb::parallel_for(Index{0}, (rows + rows_per_task - 1) / rows_per_task, [&](Index task) {
    RandomStream own = random.fold(task);
    const Tensor noise =
        random::normal(Key(own.index(Index{1} << 52)), {rows_per_task * noise_size}, float32);
    const Index end = std::min(rows, (task + 1) * rows_per_task);
    Polarisations wave;
    for (Index row = task * rows_per_task; row < end;) {
      Parameters source = draw_binary(own, wave);
      const TemplateBank::Form form = bank.form_of(wave);
      const Index nearest = bank.nearest(form, chirp_mass(source));
      for (int place = 0; place < places_per_binary && row < end; ++place) {
        TemplateBank::Excerpt data = observe(source, wave, form, nearest, own);
        const double chance = chance_to_keep(data.norm());
        if (own.uniform() > chance) continue;
        add_noise(data, as_span<float>(noise).subspan(row % rows_per_task * noise_size, noise_size));
        const Peak peak = bank.climb(data, nearest);
        chart_.locate(source, form, peak, points.elements<float>().subspan(row * dimensions(), dimensions()));
        std::ranges::copy(peak_context(chart_, peak), &contexts.elements<float>()[row * context_size_]);
        // The limit matters only where noise outshines the signal.
        weights.elements<float>()[row++] =
            static_cast<float>(std::min(chance_to_keep(peak.snr) / chance, 3.0));
      }
    }
  });
  return {{"point", points.tensor}, {"context", contexts.tensor}, {"weight", weights.tensor}};
}

}  // namespace orrery::app::gw
