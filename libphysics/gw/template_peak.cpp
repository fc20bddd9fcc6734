// Finding the bank's best template in data, and describing what it leaves.

#include <algorithm>
#include <cmath>

#include <tbb/parallel_for.h>

#include <orrery/physics/gw/matched_filter.hpp>
#include <orrery/physics/gw/template_bank.hpp>

#include "fourier.hpp"
#include "geometry.hpp"
#include "template_ticks.hpp"
#include "weights.hpp"

namespace orrery::physics::gw {
namespace {

using std::numbers::pi;

// The top of the parabola through three values one apart, kept within half a step of the middle one.
struct Vertex {
  Vertex(double before, double middle, double after) {
    const double bend = 2 * middle - before - after;
    const double slope = (after - before) / 2;
    place = bend > 0 ? std::clamp(slope / bend, -0.5, 0.5) : 0;
    height = middle + place * (slope - bend * place / 2);
  }

  double place, height;
};

}  // namespace

double TemplateBank::Excerpt::norm() const {
  Pack sum(0.0);
  for (int detector = 0; detector < most_detectors; ++detector) {
    for (Index node = 0; node < nodes; node += lanes)
      sum += ComplexPack{load(real[detector], node), load(imag[detector], node)}.norm();
  }
  return std::sqrt(xsimd::hadd(sum));
}

TemplateBank::Excerpt TemplateBank::record(const Polarisations& wave, const ByDetector<Response>& responses,
                                           double origin) const {
  Excerpt data{origin};
  for (int detector = 0; detector < detectors(); ++detector) {
    for (Index node = 0; node < wave.filled; node += lanes) {
      const ComplexPack value =
          projected(wave, grid_, responses[detector], node) * load(root_weights_[detector], node);
      store(data.real[detector], node, value.real);
      store(data.imag[detector], node, value.imag);
    }
  }
  return data;
}

TemplateBank::Coincidence TemplateBank::slide(const Excerpt& data, Index index) const {
  const Template& tried = templates_[index];
  ByDetector<std::array<double, std::size_t{2} * most_ticks>> power;
  for (int detector = 0; detector < detectors(); ++detector) {
    Row real, imag;
    for (Index node = 0; node < nodes; node += lanes) {
      const ComplexPack product =
          ComplexPack{load(data.real[detector], node), load(data.imag[detector], node)} *
          ComplexPack{load(tried.real, node), -load(tried.imag, node)} *
          (load(root_weights_[detector], node) * tried.views[detector].inverse_norm);
      store(real, node, product.real);
      store(imag, node, product.imag);
    }
    // The times before and after the origin share their cosines and sines.
    std::array<double, most_ticks> earlier;
    for (Index at = 0; at < ticks_; at += lanes) {
      ComplexPack even, odd;
      for (Index node = 0; node < tried.filled; ++node) {
        const ComplexPack value{Pack(real[node]), Pack(imag[node])};
        even = even + value * load(cosines_, node * ticks_ + at);
        odd = odd + value * load(sines_, node * ticks_ + at);
      }
      store(power[detector], ticks_ + at, (even + ComplexPack{-odd.imag, odd.real}).norm());
      store(earlier, at, (even + ComplexPack{odd.imag, -odd.real}).norm());
    }
    std::reverse_copy(earlier.begin(), earlier.begin() + ticks_, power[detector].begin());
  }

  const auto highest = [&](int detector, Index from, Index to) {
    const auto begin = power[detector].begin();
    return std::max_element(begin + std::max<Index>(from, 1), begin + std::min(to + 1, 2 * ticks_ - 1)) -
           begin;
  };
  int loudest = 0;
  Index anchor = highest(0, 0, 2 * ticks_);
  for (int detector = 1; detector < detectors(); ++detector) {
    const Index at = highest(detector, 0, 2 * ticks_);
    if (power[detector][at] > power[loudest][anchor]) std::tie(loudest, anchor) = std::pair(detector, at);
  }
  Coincidence found;
  for (int detector = 0; detector < detectors(); ++detector) {
    const Index slack = light_ticks_[loudest][detector];
    const Index at = highest(detector, anchor - slack, anchor + slack);
    const Vertex top(power[detector][at - 1], power[detector][at], power[detector][at + 1]);
    found.times[detector] = (static_cast<double>(at - ticks_) + 0.5 + top.place) * tick;
    found.power += top.height;
  }
  return found;
}

TemplateBank::Peak::View TemplateBank::describe(const Excerpt& data, Index index, int detector,
                                                double time) const {
  const Template& best = templates_[index];
  const Template::View& view = best.views[detector];
  std::array<double, orders> inverse_scales{};
  for (Index order = 1; order < orders; ++order) inverse_scales[order - 1] = 1 / view.scales[order];
  std::array<ComplexPack, orders> sums;
  for (Index node = 0; node < best.filled; node += lanes) {
    const ComplexPack ratio = ComplexPack{load(data.real[detector], node), load(data.imag[detector], node)} *
                              ComplexPack{load(best.real, node), -load(best.imag, node)} *
                              phasor(load(grid_.powers().f, node) * (2 * pi * time)) *
                              (load(root_weights_[detector], node) * view.inverse_norm);
    const Pack log = load(grid_.powers().log, node);
    Pack before(0.0);
    Pack current(1.0);
    for (Index order = 0; order < orders; ++order) {
      sums[order] = sums[order] + ratio * current;
      const Pack next =
          ((log - view.centres[order]) * current - view.scales[order] * before) * inverse_scales[order];
      before = current;
      current = next;
    }
  }
  const auto total = [&](Index order) {
    return Complex(xsimd::hadd(sums[order].real), xsimd::hadd(sums[order].imag));
  };
  const Complex first = total(0);
  Peak::View found{std::max(std::sqrt(std::norm(first)), 1e-9), data.origin + time, std::arg(first)};
  for (Index order = 0; order < orders; ++order)
    found.coefficients[order] = total(order) * (std::conj(first) / found.snr);
  return found;
}

TemplateBank::Peak TemplateBank::climb(const Excerpt& data, Index start) const {
  constexpr Index stride = 3;
  const auto power_at = [&](Index index) {
    return index >= 0 && index < size() ? slide(data, index).power : 0;
  };
  std::array power{power_at(start - stride), power_at(start), power_at(start + stride)};
  const Index step = power[2] > power[0] ? stride : -stride;
  if (step < 0) std::swap(power[0], power[2]);
  for (; power[2] > power[1]; start += step) power = {power[1], power[2], power_at(start + 2 * step)};

  Peak peak{index_of(static_cast<double>(start) +
                     static_cast<double>(step) * Vertex(power[0], power[1], power[2]).place + 0.5)};
  const Coincidence best = slide(data, peak.index);
  for (int detector = 0; detector < detectors(); ++detector) {
    peak.views[detector] = describe(data, peak.index, detector, best.times[detector]);
    peak.snr += square(peak.views[detector].snr);
  }
  peak.snr = std::sqrt(peak.snr);
  return peak;
}

// With the template's phase divided out, the signal is smooth enough to be summed over each node's band.
TemplateBank::Excerpt TemplateBank::excerpt(const Likelihood& likelihood, Index index, const Signal& match,
                                            int loudest) const {
  const Observation& observation = likelihood.observation();
  const std::vector<double> on_bins = likelihood.waveform()(match.source, observation.grid).carrier;
  const std::vector<double> on_nodes = likelihood.waveform()(match.source, grid_).carrier;
  Excerpt data{match.arrivals[loudest] + templates_[index].advance};
  for (int detector = 0; detector < detectors(); ++detector) {
    const Segment& segment = observation.segments[detector];
    const std::vector<double> weights = bin_weights(observation, segment).self;
    const double arrival = match.arrivals[detector];
    std::array<Complex, nodes> sums{};
    for (Index bin = 0; bin < observation.grid.size(); ++bin)
      sums[node_of_bin_[bin]] +=
          segment.strain[bin] *
          std::polar(weights[bin], on_bins[bin] + 2 * pi * observation.grid[bin] * (arrival - segment.start));
    for (Index node = 0; node < nodes; ++node) {
      const double root = root_weights_[detector][node];
      const Complex value =
          sums[node] * std::polar(root > 0 ? 1 / root : 0,
                                  -on_nodes[node] - 2 * pi * grid_[node] * (arrival - data.origin));
      data.real[detector][node] = value.real();
      data.imag[detector][node] = value.imag();
    }
  }
  return data;
}

TemplateBank::Peak TemplateBank::search(const Likelihood& likelihood, double earliest, double latest) const {
  constexpr Index stride = 4;
  // A binary unlike the templates is best matched by one that merges up to this much sooner or later.
  constexpr double margin = 0.1;
  const MatchedFilter filter(likelihood, earliest - margin, latest + margin);
  std::vector<MatchedFilter::Match> matches((size() + stride - 1) / stride);
  tbb::parallel_for(Index{0}, std::ssize(matches), [&](Index tried) {
    matches[tried] = filter.best_match(template_source(templates_[tried * stride].chirp_mass));
  });
  const auto best = std::ranges::max_element(matches, {}, &MatchedFilter::Match::score);
  const Index index = (best - matches.begin()) * stride;
  const auto loudest =
      static_cast<int>(std::ranges::max_element(best->snr_squared) - best->snr_squared.begin());
  return climb(excerpt(likelihood, index, best->signal, loudest), index);
}

}  // namespace orrery::physics::gw
