// Building the bank, and measuring a wave against it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/physics/gw/template_bank.hpp>

#include "geometry.hpp"
#include "template_ticks.hpp"
#include "weights.hpp"

namespace orrery::physics::gw {
namespace {

using std::numbers::pi;
using Row = TemplateBank::Row;
constexpr Index nodes = TemplateBank::nodes;

double dot(const Row& a, const Row& b) {
  Pack sum(0.0);
  for (Index node = 0; node < nodes; node += lanes) sum += load(a, node) * load(b, node);
  return xsimd::hadd(sum);
}

template <class Function>
Row make_row(Function of_node) {
  Row row;
  for (Index node = 0; node < nodes; ++node) row[node] = of_node(node);
  return row;
}

FrequencyGrid node_grid(const FrequencyGrid& bins) {
  const Row centres = make_row([&](Index node) {
    return bins[0] * std::pow(bins[bins.size() - 1] / bins[0], (static_cast<double>(node) + 0.5) / nodes);
  });
  return FrequencyGrid({centres.begin(), centres.end()});
}

// Weights on the turns that do what these do on the phase. They must sum to zero.
Row by_turns(const Row& by_phase) {
  Row sums{};
  for (Index node = nodes - 2; node >= 0; --node) sums[node] = sums[node + 1] + by_phase[node + 1];
  return sums;
}

Row centred(const Row& values, const Row& power) {
  const double mean = dot(values, power);
  return make_row([&](Index node) { return values[node] - mean; });
}

}  // namespace

TemplateBank::TemplateBank(const Likelihood& likelihood, double lightest, double heaviest)
    : grid_(node_grid(likelihood.observation().grid)) {
  const Observation& observation = likelihood.observation();
  const FrequencyGrid& bins = observation.grid;
  for (Index bin = 0; bin < bins.size(); ++bin) {
    const double share = std::log(bins[bin] / bins[0]) / std::log(bins[bins.size() - 1] / bins[0]);
    node_of_bin_.push_back(std::min(static_cast<Index>(share * nodes), nodes - 1));
  }
  Index farthest = 0;
  for (const Segment& segment : observation.segments) {
    const std::vector<double> weights = bin_weights(observation, segment).self;
    Row sums{};
    for (Index bin = 0; bin < bins.size(); ++bin) sums[node_of_bin_[bin]] += weights[bin];
    for (Index node = 0; node < nodes; ++node)
      network_root_weights_[node] = std::sqrt(square(network_root_weights_[node]) + sums[node]);
    for (std::size_t other = 0; other < observation.segments.size(); ++other) {
      const double light_time = segment.detector->light_time(*observation.segments[other].detector);
      light_ticks_[root_weights_.size()][other] = static_cast<Index>(light_time / tick) + 1;
      farthest = std::max(farthest, light_ticks_[root_weights_.size()][other]);
    }
    root_weights_.push_back(make_row([&](Index node) { return std::sqrt(sums[node]); }));
  }
  ticks_ = (farthest + 7 + 7) / 8 * 8;
  for (Index node = 0; node < nodes; ++node) {
    for (Index at = 0; at < ticks_; ++at) {
      const double angle = 2 * pi * grid_[node] * (static_cast<double>(at) + 0.5) * tick;
      cosines_.push_back(std::cos(angle));
      sines_.push_back(std::sin(angle));
    }
  }

  constexpr Index most_templates = 50000;
  constexpr double widest_spacing = 0.02;
  const auto wave_at = [&](double mass) { return likelihood.waveform()(template_source(mass), grid_); };
  const Row frequencies = make_row([&](Index node) { return grid_[node]; });
  double advance = 0;
  double spacing = 1e-6;
  Polarisations wave = wave_at(lightest);
  // A template that leaves most of the band empty has too little form to describe.
  for (double mass = lightest; mass < heaviest && wave.filled > orders;) {
    if (size() == most_templates)
      throw InputError(
          fmt::format("chirp masses from {:.3g} need over {} templates; raise the lightest, or --f-min",
                      lightest, most_templates));
    Template made = make_template(mass, advance, wave);
    const Form own = form_of(wave);
    const Row power = make_row([&](Index node) { return square(own.amplitude[node]); });
    const Row detuning = centred(frequencies, power);
    const Row pull = make_row([&](Index node) { return power[node] * detuning[node]; });
    made.delay_by_turns = by_turns(make_row(
        [&, variance = dot(pull, detuning)](Index node) { return -pull[node] / (2 * pi * variance); }));
    made.own_delay = dot(made.delay_by_turns, own.turns) - advance;

    // The step to the next template, less the parts that a change of time or phase would make.
    Polarisations next_wave = wave_at(mass * std::exp(spacing));
    const Form next = form_of(next_wave);
    const double later = dot(made.delay_by_turns, next.turns) - dot(made.delay_by_turns, own.turns);
    Row phase{};
    for (Index node = 1; node < nodes; ++node)
      phase[node] = phase[node - 1] + next.turns[node - 1] - own.turns[node - 1] +
                    2 * pi * later * (grid_[node] - grid_[node - 1]);
    phase = centred(phase, power);
    const Row weighted = make_row([&](Index node) { return power[node] * phase[node]; });
    const Row louder = make_row([&](Index node) { return next.amplitude[node] - own.amplitude[node]; });
    const double squared = dot(weighted, phase) + dot(louder, louder);
    made.offset_by_turns = by_turns(make_row([&](Index node) { return weighted[node] / squared; }));
    made.offset_by_amplitude = make_row([&](Index node) { return louder[node] / squared; });
    made.own_offset = dot(made.offset_by_turns, own.turns) + dot(made.offset_by_amplitude, own.amplitude);
    made.spacing = spacing;

    spacing = std::min(spacing * distance / std::sqrt(squared), widest_spacing);
    // The first step is only a trial.
    if (templates_.empty() && spacing > 2 * made.spacing) continue;
    templates_.push_back(made);
    mass *= std::exp(made.spacing);
    advance += later;
    wave = std::move(next_wave);
  }
  if (templates_.empty())
    throw InputError(
        fmt::format("a binary of chirp mass {:.3g} merges below the band; lower --f-min", lightest));
}

TemplateBank::Template TemplateBank::make_template(double chirp_mass, double advance,
                                                   const Polarisations& wave) const {
  Template made{.chirp_mass = chirp_mass, .advance = advance, .filled = wave.filled};
  for (Index node = 0; node < nodes; ++node) {
    made.modulus[node] = std::abs(wave.plus(node));
    const auto value = std::polar(made.modulus[node], 2 * pi * grid_[node] * advance - wave.carrier[node]);
    made.real[node] = value.real();
    made.imag[node] = value.imag();
  }
  for (int detector = 0; detector < detectors(); ++detector)
    made.views[detector] = make_view(made.modulus, detector);
  return made;
}

// The polynomials come from Stieltjes's recurrence.
TemplateBank::Template::View TemplateBank::make_view(const Row& modulus, int detector) const {
  Row current = make_row([&](Index node) { return modulus[node] * root_weights_[detector][node]; });
  Template::View view{{std::sqrt(dot(current, current))}};
  view.inverse_norm = 1 / view.band.snr;
  for (double& value : current) value *= view.inverse_norm;
  const Row moment = make_row([&](Index node) { return current[node] * grid_[node]; });
  view.band.mean_frequency = dot(moment, current);
  view.band.bandwidth = std::sqrt(dot(moment, moment) - square(view.band.mean_frequency));

  Row before{};
  for (Index order = 0; order + 1 < orders; ++order) {
    Row next = make_row([&](Index node) { return grid_.powers().log[node] * current[node]; });
    view.centres[order] = dot(next, current);
    for (Index node = 0; node < nodes; ++node)
      next[node] -= view.centres[order] * current[node] + view.scales[order] * before[node];
    // Where the band has too few bins for more, the rest fade out.
    view.scales[order + 1] = std::max(std::sqrt(dot(next, next)), 1e-3);
    before = current;
    current = make_row([&](Index node) { return next[node] / view.scales[order + 1]; });
  }
  return view;
}

Index TemplateBank::index_of(double place) const {
  return static_cast<Index>(std::clamp(place, 0.0, static_cast<double>(size() - 1)));
}

double TemplateBank::chirp_mass(double place) const {
  const Index index = index_of(place);
  const double part = std::clamp(place - static_cast<double>(index), 0.0, 1.0);
  return templates_[index].chirp_mass * std::exp(part * templates_[index].spacing);
}

double TemplateBank::place_of(double chirp_mass) const {
  const auto above = std::ranges::upper_bound(templates_, chirp_mass, {}, &Template::chirp_mass);
  const Index index = std::max<Index>(above - templates_.begin() - 1, 0);
  const double part = std::log(chirp_mass / templates_[index].chirp_mass) / templates_[index].spacing;
  return static_cast<double>(index) + std::clamp(part, 0.0, 1.0);
}

// The carrier gives the whole turns. What precession adds is small enough from node to node to be taken as
// its sine.
TemplateBank::Form TemplateBank::form_of(const Polarisations& wave) const {
  std::array<double, nodes + lanes> plus_real{}, plus_imag{}, cross_real{}, cross_imag{}, carrier{};
  Form form;
  for (Index node = 0; node < nodes; node += lanes) {
    const ComplexPack undo = phasor(load(wave.carrier, node)) * load(network_root_weights_, node);
    const ComplexPack plus = ComplexPack{load(wave.plus_real, node), load(wave.plus_imag, node)} * undo;
    const ComplexPack cross = ComplexPack{load(wave.cross_real, node), load(wave.cross_imag, node)} * undo;
    store(plus_real, node, plus.real);
    store(plus_imag, node, plus.imag);
    store(cross_real, node, cross.real);
    store(cross_imag, node, cross.imag);
    store(carrier, node, load(wave.carrier, node));
    store(form.amplitude, node, xsimd::sqrt(plus.norm() + cross.norm()));
  }
  const double scale = 1 / std::max(std::sqrt(dot(form.amplitude, form.amplitude)), 1e-100);
  for (Index node = 0; node < nodes; node += lanes) {
    const auto step = [&](const auto& real, const auto& imag) {
      return ComplexPack{load(real, node + 1), load(imag, node + 1)} *
             ComplexPack{load(real, node), -load(imag, node)};
    };
    const ComplexPack both = step(plus_real, plus_imag) + step(cross_real, cross_imag);
    store(form.turns, node,
          both.imag / xsimd::sqrt(both.norm() + 1e-200) - (load(carrier, node + 1) - load(carrier, node)));
    store(form.amplitude, node, load(form.amplitude, node) * scale);
  }
  return form;
}

double TemplateBank::delay(const Form& form, Index index) const {
  return dot(templates_[index].delay_by_turns, form.turns) - templates_[index].own_delay;
}

double TemplateBank::offset(const Form& form, Index index) const {
  const Template& from = templates_[index];
  return dot(from.offset_by_turns, form.turns) + dot(from.offset_by_amplitude, form.amplitude) -
         from.own_offset;
}

Index TemplateBank::nearest(const Form& form, double chirp_mass) const {
  Index index = index_of(place_of(chirp_mass));
  for (int pass = 0; pass < 4; ++pass)
    index = index_of(static_cast<double>(index) + offset(form, index) + 0.5);
  return index;
}

}  // namespace orrery::physics::gw
